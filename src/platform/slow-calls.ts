import type { Entry } from "../engine/journal.ts";
import { clock } from "./clock.ts";

/** A call that ends sooner is traced only at its end, and so costs no extra row. */
const SLOW_MS = 1000;

/** Watches the steps, tools and model calls that are executing, and names each that goes on for long. */
export class SlowCalls {
  readonly #cancels = new Map<string, () => void>();

  constructor(private readonly onSlow: (entry: Entry) => void) {}

  begin(entry: Entry): void {
    this.end(entry.key);
    if (entry.kind !== "step" && entry.kind !== "tool" && entry.kind !== "llm") return;
    this.#cancels.set(
      entry.key,
      clock.after(SLOW_MS, () => this.onSlow(entry)),
    );
  }

  end(key: string): void {
    this.#cancels.get(key)?.();
    this.#cancels.delete(key);
  }

  clear(): void {
    for (const key of this.#cancels.keys()) this.end(key);
  }
}
