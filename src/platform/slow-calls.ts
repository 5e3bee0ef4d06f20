import type { Entry } from "../engine/journal.ts";
import { clock } from "./clock.ts";

/** A call that ends sooner is traced only at its end, and so costs no extra row. */
const SLOW_MS = 1000;

/** Watches the steps, tools and model calls that are executing, and names each that goes on for long. */
export class SlowCalls {
  /** In the order that they began. */
  readonly #calls = new Map<string, { entry: Entry; slowAt: number }>();
  /** One timer serves them all, since setting one for each would slow a run of quick steps. */
  #cancel: (() => void) | undefined;

  constructor(private readonly onSlow: (entry: Entry) => void) {}

  begin(entry: Entry): void {
    this.end(entry.key);
    if (entry.kind !== "step" && entry.kind !== "tool" && entry.kind !== "llm") return;
    this.#calls.set(entry.key, { entry, slowAt: clock.now() + SLOW_MS });
    this.#cancel ??= clock.after(SLOW_MS, this.#check);
  }

  end(key: string): void {
    this.#calls.delete(key);
  }

  clear(): void {
    this.#calls.clear();
    this.#cancel?.();
    this.#cancel = undefined;
  }

  readonly #check = (): void => {
    this.#cancel = undefined;
    for (const [key, { entry, slowAt }] of this.#calls) {
      if (slowAt > clock.now()) {
        this.#cancel ??= clock.after(slowAt - clock.now(), this.#check);
        return;
      }
      this.#calls.delete(key);
      this.onSlow(entry);
    }
  };
}
