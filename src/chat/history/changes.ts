import type { UIMessage } from "ai";
import { quote, StintError } from "../../engine/stint-error.ts";
import type { Transcript } from "./transcript.ts";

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

/** Changes that are checked against a transcript as they are added, and made only when they are all known to be good. */
export class Draft {
  readonly changes: TranscriptChange[] = [];
  /** Stored messages from this position on are gone. */
  #end: number;
  readonly #removed = new Set<string>();
  readonly #replaced = new Map<string, UIMessage>();
  readonly #added = new Map<string, UIMessage>();

  constructor(private readonly transcript: Transcript) {
    this.#end = transcript.end;
  }

  get(id: string): UIMessage | undefined {
    const position = this.#position(id);
    return position === undefined ? this.#added.get(id) : (this.#replaced.get(id) ?? this.transcript.at(position));
  }

  /** The newest messages, oldest first. */
  all(): UIMessage[] {
    const stored = this.transcript.newest(this.#end).filter(({ id }) => !this.#removed.has(id));
    return [...stored.map((message) => this.#replaced.get(message.id) ?? message), ...this.#added.values()];
  }

  apply(change: TranscriptChange): void {
    if (this.changes.length >= MAX_CHANGES) {
      throw new StintError("too_large", "A transcript takes at most 10,000 changes at once. Make them in parts.");
    }
    const id = subjectOf(change);
    const position = id === null ? undefined : this.#position(id);
    if (change.op !== "put" && id !== null && position === undefined && !this.#added.has(id)) throw unknownMessage(id);

    if (change.op === "put") {
      (position === undefined ? this.#added : this.#replaced).set(change.message.id, change.message);
    } else if (change.op === "remove") {
      if (!this.#added.delete(change.id)) this.#removed.add(change.id);
    } else {
      const added = [...this.#added.keys()];
      for (const later of added.slice(added.indexOf(id as string) + 1)) this.#added.delete(later);
      if (id === null || position !== undefined) this.#end = (position ?? -1) + 1;
    }
    this.changes.push(change);
  }

  #position(id: string): number | undefined {
    const position = this.#removed.has(id) ? undefined : this.transcript.find(String(id))?.position;
    return position !== undefined && position < this.#end ? position : undefined;
  }
}
