import type { UIMessage, UIMessageChunk } from "ai";
import type { Chat } from "../api-types.ts";

export type Change =
  | { op: "put"; message: UIMessage; appended: boolean }
  | { op: "remove"; id: string }
  | { op: "truncate"; afterId: string | null }
  | { op: "queue"; message: UIMessage }
  | { op: "unqueue"; id: string };

/** Why a reply that is in progress has nothing new to show. It is also the `data` of a `data-stint-status` part. */
export interface Working {
  reason: "thinking" | "tool" | "retry" | "waiting" | "queued";
  /** The tools that are running. */
  tools: string[];
}

/** What every frame of a watch says afresh. */
export interface LiveState {
  /** Null until the chat's first message. */
  chat: Chat | null;
  /** The assistant message whose response is in flight. */
  responding: string | null;
  /** Why the latest response failed. It stands while a message that was waiting behind it is answered. */
  error: string | null;
  /** The ids of the tool calls whose results are for a client to give. */
  clientCalls: string[];
  working: Working | null;
}

export type Snapshot = LiveState & { messages: UIMessage[]; nextCursor: string | null; queued: UIMessage[] };
export type Update = LiveState & { changes: Change[] };

/** What the server sends in answer to a request. Its refusals become errors before they get this far. */
export type Frame =
  | { type: "start"; queued?: boolean }
  | { type: "chunk"; chunk: UIMessageChunk }
  | { type: "end" | "no-active" }
  | { type: "result"; result: unknown }
  | ({ type: "snapshot" } & Snapshot)
  | ({ type: "update" } & Update);

export interface Request {
  type: "send" | "resume" | "watch" | "action";
  [field: string]: unknown;
}
