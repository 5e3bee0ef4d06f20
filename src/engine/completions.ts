import type { Entry } from "./journal.ts";

/** Completed entries that are waiting to be delivered. `pop` gives the lowest-numbered. */
export class Completions {
  /** Highest first. */
  readonly #entries: Entry[] = [];

  get length(): number {
    return this.#entries.length;
  }

  push(entry: Entry): void {
    let [low, high] = [0, this.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (Number(this.#entries[middle]?.seq) > Number(entry.seq)) low = middle + 1;
      else high = middle;
    }
    this.#entries.splice(low, 0, entry);
  }

  pop(): Entry | undefined {
    return this.#entries.pop();
  }
}
