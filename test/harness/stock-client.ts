import {
  AbstractChat,
  DefaultChatTransport,
  lastAssistantMessageIsCompleteWithApprovalResponses,
  lastAssistantMessageIsCompleteWithToolCalls,
  WebSocketChatTransport,
} from "ai";

export const TRANSPORTS = ["websocket", "sse"];

export function stockTransport(kind, { url, agent, chatId, token, body }) {
  return kind === "sse"
    ? new DefaultChatTransport({
        api: `${url}/v1/agents/${agent}/chat`,
        headers: { authorization: `Bearer ${token}` },
        body,
      })
    : new WebSocketChatTransport({ url: `${url}/v1/agents/${agent}/chat/${chatId}/ws`, params: { token }, body });
}

/** The AI SDK's own chat client, as `useChat` drives it, with its state in a plain object. */
export class Tab extends AbstractChat {
  constructor({ messages = [], ...init }) {
    const state = {
      status: "ready",
      error: undefined,
      messages,
      pushMessage(message) {
        state.messages = [...state.messages, structuredClone(message)];
      },
      popMessage() {
        state.messages = state.messages.slice(0, -1);
      },
      replaceMessage(index, message) {
        state.messages = state.messages.with(index, structuredClone(message));
      },
      snapshot: structuredClone.bind(globalThis),
    };
    const sendAutomaticallyWhen = (chat) =>
      lastAssistantMessageIsCompleteWithApprovalResponses(chat) || lastAssistantMessageIsCompleteWithToolCalls(chat);
    super({ sendAutomaticallyWhen, ...init, state });
  }

  /** Its messages as they would be stored. */
  get json() {
    return JSON.parse(JSON.stringify(this.messages));
  }

  get text() {
    return textOf(this.lastMessage);
  }

  tool(name) {
    return toolOf(this.messages, name);
  }

  answer(name, approved, reason) {
    return this.addToolApprovalResponse({ id: this.tool(name).approval.id, approved, reason });
  }
}

export function textOf(message) {
  return (message?.parts ?? []).map((part) => (part.type === "text" ? part.text : "")).join("");
}

export function toolOf(messages, name) {
  return messages.flatMap(({ parts }) => parts).findLast(({ type }) => type === `tool-${name}`);
}

export const userMessage = (text, id = crypto.randomUUID()) => ({ id, role: "user", parts: [{ type: "text", text }] });
