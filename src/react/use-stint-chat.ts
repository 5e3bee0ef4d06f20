import { Chat, useChat } from "@ai-sdk/react";
import {
  type ChatAddToolOutputFunction,
  type ChatInit,
  type CreateUIMessage,
  convertFileListToFileUIParts,
  type FileUIPart,
  type UIMessage,
} from "ai";
import { useEffect, useMemo, useSyncExternalStore } from "react";
import type { ToolAnswer } from "../client/chat/client-tools.ts";
import { ChatSession, type SessionSettings } from "../client/chat/session.ts";
import { type ChatView, viewOf } from "../client/chat/view.ts";
import { type ClientOptions, randomId } from "../client/http.ts";
import { useHttp, useLatest } from "./use-http.ts";

type FromUseChat = "onData" | "onFinish" | "onError" | "onToolCall" | "dataPartSchemas" | "messageMetadataSchema";

export interface UseStintChatOptions<Message extends UIMessage = UIMessage>
  extends ClientOptions,
    Pick<ChatInit<Message>, FromUseChat> {
  agent: string;
  chatId: string;
  /** Goes to the agent with each message and action. */
  clientData?: unknown;
  /** How many messages to load at first, and for each `loadOlder`. Default 50. */
  pageSize?: number;
  /** Renders a streaming reply at most once in this many milliseconds. */
  throttle?: number;
}

type Draft<Message extends UIMessage> =
  | CreateUIMessage<Message>
  | { text?: string; files?: FileList | FileUIPart[]; metadata?: Message["metadata"]; parts?: never };

/** Those that give a boolean resolve once the server has taken the command, or with false and `error` set. */
export interface ChatCommands<Message extends UIMessage = UIMessage> {
  /** During a turn, the message is queued on the server. */
  sendMessage(message: Draft<Message>, options?: { clientData?: unknown }): Promise<boolean>;
  /** Stops the turn on the server, for every tab. */
  stop(): Promise<boolean>;
  addToolApprovalResponse(answer: { id: string; approved: boolean; reason?: string }): Promise<boolean>;
  addToolOutput(answer: Parameters<ChatAddToolOutputFunction<Message>>[0]): Promise<boolean>;
  /** Replaces a user message's text, drops what follows it, and gets a new reply. */
  edit(messageId: string, text: string): Promise<boolean>;
  /** Removes the last user message and its reply. */
  undo(): Promise<boolean>;
  regenerate(): Promise<boolean>;
  /** One of the agent's own actions. Gives its result, or throws its refusal. */
  act<Action extends { type: string }>(action: Action): Promise<unknown>;
  loadOlder(): Promise<void>;
  /** Forgets one of `unsent`. */
  discard(messageId: string): void;
  clearError(): void;
}

export type StintChat<Message extends UIMessage = UIMessage> = ChatView<Message> & ChatCommands<Message>;

/** A chat as the server has it, kept in step across tabs and devices. */
export function useStintChat<Message extends UIMessage = UIMessage>(
  options: UseStintChatOptions<Message>,
): StintChat<Message> {
  const { agent, chatId, throttle } = options;
  const { http, fixedToken } = useHttp(options, `${agent}/${chatId}`);
  const latest = useLatest(options);
  // biome-ignore lint/correctness/useExhaustiveDependencies: `http` changes with the agent and the chat
  const session = useMemo(() => {
    // A session that is finishing its sends keeps the settings of its own chat.
    let own = options;
    const settings = () => {
      if (latest.current.chatId === chatId) own = latest.current;
      return own as SessionSettings;
    };
    return new ChatSession(http, { agent, chatId }, settings, (init) => new Chat<UIMessage>(init as never));
  }, [http]);
  // biome-ignore lint/correctness/useExhaustiveDependencies: a new token connects again
  useEffect(() => session.hold(), [session, fixedToken]);

  const state = useSyncExternalStore(session.subscribe, session.getState, session.getState);
  const streamed = useChat({ chat: session.builder, throttle }).messages.at(-1);
  const commands = useMemo(() => commandsOf(session), [session]);
  return useMemo(
    () => ({ ...viewOf(state, streamed), ...commands }) as StintChat<Message>,
    [state, streamed, commands],
  );
}

function commandsOf(session: ChatSession): ChatCommands {
  return {
    async sendMessage(draft, options) {
      const message = { id: randomId(), role: "user", metadata: draft.metadata } as const;
      if (draft.parts) return session.send({ ...message, ...draft, id: draft.id ?? message.id }, options?.clientData);
      const { text, files = [] } = draft;
      const attached = Array.isArray(files) ? files : await convertFileListToFileUIParts(files);
      const parts = text ? [...attached, { type: "text" as const, text }] : attached;
      return session.send({ ...message, parts }, options?.clientData);
    },
    stop: () => session.stop(),
    addToolApprovalResponse: (answer) => session.answerApproval(answer),
    addToolOutput: (answer) => session.answerTool(answer as ToolAnswer),
    edit: (messageId, text) => session.change({ type: "edit", messageId, text }),
    undo: () => session.change({ type: "undo" }),
    regenerate: () => session.change({ type: "regenerate" }),
    act: (action) => session.act(action),
    loadOlder: () => session.loadOlder(),
    discard: (messageId) => session.discard(messageId),
    clearError: () => session.clearError(),
  };
}
