import type { UIMessage } from "ai";
import { StintError } from "../../engine/stint-error.ts";
import { MAX_CHANGES, subjectOf, type TranscriptChange, unknownMessage } from "./changes.ts";
import type { Transcript } from "./transcript.ts";

/** Changes that are checked against a transcript as they are added, and made only when they are all known to be good. */
export class Draft {
  readonly changes: TranscriptChange[] = [];
  /** Stored messages from this position on are gone. */
  #end: number;
  readonly #removed = new Set<string>();
  readonly #replaced = new Map<string, UIMessage>();
  readonly #added = new Map<string, UIMessage>();
  /** The oldest position that `all()` has reached, if it was called. */
  #readFrom: number | undefined;

  constructor(private readonly transcript: Transcript) {
    this.#end = transcript.end;
  }

  get(id: string): UIMessage | undefined {
    const position = this.#position(id);
    return position === undefined ? this.#added.get(id) : (this.#replaced.get(id) ?? this.transcript.at(position));
  }

  /** The newest messages, oldest first. */
  all(): UIMessage[] {
    const newest = this.transcript.newest(this.#end);
    const from = (newest[0] && this.transcript.find(newest[0].id)?.position) ?? 0;
    this.#readFrom = Math.min(this.#readFrom ?? from, from);
    const stored = newest.filter(({ id }) => !this.#removed.has(id));
    return [...stored.map((message) => this.#replaced.get(message.id) ?? message), ...this.#added.values()];
  }

  /** The newest of the messages that were too old for `all()` to give, or null. */
  lastUnread(): string | null {
    for (let before = Math.min(this.#readFrom ?? 0, this.#end); before > 0; ) {
      const { data, next } = this.transcript.page(before, 1);
      if (data[0] && !this.#removed.has(data[0].id)) return data[0].id;
      before = next ?? 0;
    }
    return null;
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
