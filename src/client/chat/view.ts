import type { ChatStatus, UIMessage } from "ai";
import type { Approval, Chat } from "../api-types.ts";
import type { Working } from "./frames.ts";
import { type Mirror, put } from "./mirror.ts";
import { commitsStep, stageOf } from "./parts.ts";

/** `closed` means that the server has refused, and `error` says why. */
export type Connection = "connecting" | "open" | "reconnecting" | "closed";

export interface SessionState {
  mirror: Mirror;
  connection: Connection;
  loaded: boolean;
  loadingOlder: boolean;
  /** Messages that the server has yet to show that it has. */
  sending: UIMessage[];
  unsent: UIMessage[];
  /** Approvals that this tab has answered. */
  answered: string[];
  error: Error | undefined;
}

export interface ChatView<Message extends UIMessage = UIMessage> {
  /** The newest messages, with the reply in progress. */
  messages: Message[];
  /** Messages that wait behind the turn in progress, from any tab. */
  queued: Message[];
  /** Those of `messages` and `queued` that the server does not have yet. */
  sending: Message[];
  /** This tab's messages that the server refused. Pass one to `sendMessage` or to `discard`. */
  unsent: Message[];
  /** What the chat waits for, its subtasks' and sub-agents' approvals included. */
  pendingApprovals: Approval[];
  /** As in `useChat`, whichever tab began the turn. */
  status: ChatStatus;
  /** Set while the reply in progress has nothing new to show, with the reason. */
  working: Working | null;
  error: Error | undefined;
  /** Null until its first message. */
  chat: Chat | null;
  connection: Connection;
  /** False until the history has come. */
  loaded: boolean;
  hasOlder: boolean;
  loadingOlder: boolean;
}

/**
 * What to show. The server's messages are the truth, and the stream counts only while the server says that its
 * message is in flight. So whatever happens to a stream, every tab ends with what is stored.
 */
export function viewOf(state: SessionState, streamed: UIMessage | undefined): ChatView {
  const { mirror, sending, answered, unsent, error, connection, loaded, loadingOlder } = state;
  const { chat, responding } = mirror;
  const live = streamed?.id === responding ? streamed : undefined;
  const stored = live && mirror.messages.findLast(({ id }) => id === live.id);
  const messages = live ? put(mirror.messages, merge(stored, live), true) : mirror.messages;
  const next = responding ? [] : sending.slice(0, mirror.queued.length > 0 ? 0 : 1);

  const busy = responding !== null || next.length > 0;
  return {
    messages: next.length > 0 ? [...messages, ...next] : messages,
    queued: [...mirror.queued, ...sending.slice(next.length)],
    pendingApprovals: chat?.pendingApprovals.filter(({ id }) => !answered.includes(id)) ?? [],
    // A refusal in mid-reply does not hide that there is a reply to stop.
    status: live?.parts.length ? "streaming" : busy ? "submitted" : error ? "error" : "ready",
    working: (responding !== null && mirror.working) || null,
    hasOlder: mirror.nextCursor !== null,
    ...{ sending, unsent, error, chat, connection, loaded, loadingOlder },
  };
}

/** A resumed stream builds its message again from nothing. Meanwhile, what is stored for good stays on the screen. */
function merge(stored: UIMessage | undefined, live: UIMessage): UIMessage {
  const kept = stored?.parts.findLastIndex(commitsStep);
  if (!stored || kept === undefined) return live;
  const parts = stored.parts.slice(0, kept + 1).map((part, index) => {
    const newer = live.parts[index];
    return newer && stageOf(newer) >= stageOf(part) ? newer : part;
  });
  return { ...live, parts: [...parts, ...live.parts.slice(kept + 1)] };
}
