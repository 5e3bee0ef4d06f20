import type { UIMessage } from "ai";
import type { TranscriptChange } from "./history/changes.ts";
import type { InboxChange } from "./inbox.ts";
import type { ChatResource } from "./resources.ts";
import type { Working } from "./turn/working.ts";

/** A `put` that is not `appended` may be of a message older than any that the client has. */
export type Change = (TranscriptChange & { appended?: boolean }) | InboxChange;

export interface LiveState {
  chat: ChatResource | null;
  /** The message whose response is in flight. */
  responding: string | null;
  /** Why the latest response failed. It stands while a message that was waiting behind it is answered. */
  error: string | null;
  /** The ids of the tool calls whose results are for a client to give. */
  clientCalls: string[];
  /** Why the response in flight has nothing new to show. */
  working: Working | null;
}

export type ChangeFrame = LiveState &
  (
    | { type: "snapshot"; messages: UIMessage[]; nextCursor: string | null; queued: UIMessage[] }
    | { type: "update"; changes: Change[] }
  );

export interface ChangeListener {
  /** Call inside a commit. With no change, only the chat's live state may have moved. */
  note(change?: Change | "everything"): void;
}
