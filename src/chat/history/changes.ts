import type { UIMessage } from "ai";
import { quote, StintError } from "../../engine/stint-error.ts";

/** Making a list of these again, after all or part of it was made, gives the same transcript. */
export type TranscriptChange =
  /** Replaces the message that has its id, or else adds it at the end. */
  | { op: "put"; message: UIMessage }
  | { op: "remove"; id: string }
  /** Removes everything after that message. With null, everything. */
  | { op: "truncate"; afterId: string | null };

export const MAX_CHANGES = 10_001;

/** The id of the message that a change names. */
export function subjectOf(change: TranscriptChange): string | null {
  return change.op === "put" ? change.message.id : change.op === "remove" ? change.id : change.afterId;
}

export function unknownMessage(id: string): StintError {
  return new StintError(
    "message_not_found",
    `This chat has no message ${quote(String(id))}, so nothing was changed. Reload its messages.`,
  );
}
