import { type DynamicToolUIPart, getToolName, isToolUIPart, type ToolUIPart, type UIMessage } from "ai";
import { StintClientError } from "../error.ts";
import type { Request } from "./frames.ts";
import { latestId, type Mirror } from "./mirror.ts";

type ToolPart = ToolUIPart | DynamicToolUIPart;

export type ToolAnswer = { toolCallId: string } & (
  | { state?: "output-available"; output: unknown }
  | { state: "output-error"; errorText: string }
);

export interface ToolCall {
  toolCallId: string;
  toolName: string;
  input: unknown;
  dynamic?: boolean;
}

/** Every tab sees a call of a client's tool. It is for the tab that began the turn to run it. */
export class ClientTools {
  /** This tab's messages whose turns have yet to begin. */
  readonly #awaited = new Set<string>();
  readonly #given = new Set<string>();
  #reply: string | undefined;

  constructor(private readonly chatId: string) {}

  claimReplyTo(messageId: string): void {
    this.#awaited.add(messageId);
  }

  /** Kept in the tab's own storage too, so that a reload does not leave the call with nobody. */
  claim(replyId: string): void {
    this.#reply = replyId;
    tabStorage((storage) => storage.setItem(`stint:reply:${this.chatId}`, replyId));
  }

  /** The calls that have become this tab's to run. Each is given once. */
  due(mirror: Mirror): ToolCall[] {
    const { messages, responding, clientCalls } = mirror;
    for (const id of this.#awaited) {
      const index = messages.findLastIndex((message) => message.id === id);
      const reply = index === -1 ? undefined : (messages[index + 1]?.id ?? responding);
      if (reply && this.#awaited.delete(id) && reply === latestId(mirror)) this.claim(reply);
    }

    const last = messages.at(-1);
    if (!last || responding || clientCalls.length === 0) return [];
    this.#reply ??= tabStorage((storage) => storage.getItem(`stint:reply:${this.chatId}`)) ?? undefined;
    if (last.id !== this.#reply) return [];
    return last.parts.flatMap((part, index) => {
      if (!isToolUIPart(part) || !clientCalls.includes(part.toolCallId) || this.#given.has(`${last.id}/${index}`))
        return [];
      const approved = part.state === "approval-responded" && part.approval.approved;
      if (part.state !== "input-available" && !approved) return [];
      this.#given.add(`${last.id}/${index}`);
      const { toolCallId, input, type } = part;
      return [{ toolCallId, toolName: getToolName(part), input, ...(type === "dynamic-tool" && { dynamic: true }) }];
    });
  }
}

/** The send that carries one tool's result, and nothing else of its message. */
export function answerRequest(messages: UIMessage[], answer: ToolAnswer): Request {
  const { toolCallId } = answer;
  const isCall = (part: UIMessage["parts"][number]): part is ToolPart =>
    isToolUIPart(part) && part.toolCallId === toolCallId;
  const message = messages.findLast(({ parts }) => parts.some(isCall));
  // Some providers reuse ids, and the server tells the calls apart by counting.
  const calls = message?.parts.filter(isCall) ?? [];
  const call = calls.at(-1);
  if (!message || !call || call.state === "approval-requested") {
    const problem = call ? "must be approved before it has a result" : "is not in this chat. Check its toolCallId";
    throw new StintClientError("invalid_request", `The tool call ${JSON.stringify(toolCallId)} ${problem}.`);
  }
  const result =
    answer.state === "output-error"
      ? { state: answer.state, errorText: answer.errorText }
      : { state: "output-available", output: answer.output };
  const parts = calls.map((part) => ({ type: part.type, toolCallId, ...(part === call && result) }));
  return { type: "send", messages: [{ id: message.id, role: "assistant", parts }] };
}

interface TabStorage {
  getItem(key: string): string | null;
  setItem(key: string, value: string): void;
}

/** Only a browser has it, and a browser may forbid it. */
function tabStorage<T>(use: (storage: TabStorage) => T): T | undefined {
  try {
    return use((globalThis as unknown as { window: { sessionStorage: TabStorage } }).window.sessionStorage);
  } catch {
    return undefined;
  }
}
