import { type Entry, isSettled } from "./journal.ts";
import { orderOf } from "./undo.ts";

/** Completed entries that are waiting to be delivered. `pop` gives the lowest-numbered. */
export class Completions {
  /** Highest first. One that is being made again keeps its place here, and holds back those after it. */
  readonly #entries: Entry[] = [];

  /** 0 while the next one is being made again. */
  get length(): number {
    return isSettled(this.#entries.at(-1)) ? this.#entries.length : 0;
  }

  push(entry: Entry): void {
    const order = orderOf(entry);
    let [low, high] = [0, this.#entries.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (orderOf(this.#entries[middle] as Entry) > order) low = middle + 1;
      else high = middle;
    }
    this.#entries.splice(low, Number(this.#entries[low]?.key === entry.key), entry);
  }

  pop(): Entry | undefined {
    return this.#entries.pop();
  }
}
