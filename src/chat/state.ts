import type { FinishReason } from "ai";
import type { Json } from "../engine/json.ts";
import type { Auth } from "../platform/owner.ts";
import { spanId, tracePath } from "../traces/spans.ts";

export const CHAT_STATUSES = ["idle", "running", "waiting", "closed"] as const;
export type ChatStatus = (typeof CHAT_STATUSES)[number];

export interface ChatState {
  id: string;
  agent: string;
  owner: string | null;
  createdAt: number;
  revision: number;
  turn: TurnState | null;
  /** How the latest response ended, for a client that was not there to see. */
  last: (Closing & { messageId: string; at: number }) | null;
}

/** `error` is safe to show in a browser. */
export type Closing = { finishReason: FinishReason } | { error: string };

/**
 * A turn makes one assistant message, in one or more responses. A response runs the agent once, over a journal of its
 * own, and ends with the answer or with questions: approvals, and calls of the client's tools.
 */
export interface TurnState {
  messageId: string;
  /** The message's place in the transcript. The user's comes just before. */
  position: number;
  auth: Auth;
  clientData: Json | undefined;
  startedAt: number;
  /** From 0. */
  response: number;
  phase: TurnPhase;
  /** The key of the `streamText` that this response's agent returned. */
  streamKey: string | null;
  /** The approvals that this response carries out. */
  granted: string[];
  /** The approvals that this response asked for. */
  asked: string[];
  /** This response's calls of tools that run in the client. */
  clientCalls: string[];
  /** Responses in a row whose approvals all expired. */
  ignored: number;
}

export type TurnPhase =
  /** If no execution is in memory, it was interrupted. */
  | { is: "running" }
  /** Only waits are outstanding, and the agent has heard of every completion up to `cursor`. */
  | { is: "resting"; cursor: number }
  /** The response is over, and its questions are not all answered. `reviewed`: no waiting message can supersede them. */
  | { is: "paused"; reviewed: boolean };

export function chatPath(chatId: string): string {
  return tracePath(`chat:${chatId}`);
}

export function turnSpanId(messageId: string): string {
  return spanId(messageId);
}

export function journalId({ messageId, response }: TurnState): string {
  return `${messageId}/${response}`;
}
