import type { Clock } from "./clock.ts";

/** How long a replay that seems to have left its path gets, in case a branch awaits something unjournaled. */
const PATIENCE_MS = 1000;
/** How many times over, while an AI SDK call is in a hook. */
const MAX_ROUNDS = 30;

/** The wait between a replay's first seeming to diverge and its being held. Nothing starts meanwhile. */
export class DivergenceGrace {
  #cancel: (() => void) | undefined;
  #rounds = 0;

  constructor(
    private readonly clock: Clock,
    private readonly onTime: () => void,
  ) {}

  get pending(): boolean {
    return this.#cancel !== undefined;
  }

  /** Whether it has waited long enough. If not, `onTime` is called when it is worth asking again. */
  isOver({ working }: { working: boolean }): boolean {
    if (this.pending) return false;
    if (this.#rounds >= (working ? MAX_ROUNDS : 1)) return true;
    this.#cancel = this.clock.after(PATIENCE_MS, () => {
      this.#cancel = undefined;
      this.#rounds++;
      this.onTime();
    });
    return false;
  }

  /** The replay has moved on. */
  clear(): void {
    this.#cancel?.();
    this.#cancel = undefined;
    this.#rounds = 0;
  }
}
