import type { Write } from "../engine/journal.ts";
import { clock } from "../platform/clock.ts";

/** Cloudflare ends a consumer after 15 minutes. A slice gives up just before, while it can still say so. */
export const LONGEST_SLICE_MS = 15 * 60_000 - 10_000;
/** Either makes a slice overdue. A batch of six shares one limit on CPU time, and 10,000 subrequests. */
const OVERDUE = { ms: 120_000, commits: 1000 };
const MARGIN_MS = 60_000;

/**
 * Makes a slice end although its steps always overlap, by holding new work back until the running steps are over.
 * But a running step may be waiting to lose a race against that very work. So, for as long as there is time, work goes
 * on beside a step that began before the slice was overdue, or that has taken twice as long as any that has ended.
 */
export class SliceBudget {
  #overdueAt = clock.now() + OVERDUE.ms;
  /** When each running step began, oldest first. */
  readonly #running = new Map<string, number>();
  #longestMs = 0;
  #commits = 0;

  constructor(private readonly endsAt: number) {}

  /** Call with each commit. */
  note(writes: Write[]): void {
    const now = clock.now();
    if (++this.#commits === OVERDUE.commits) this.#overdueAt = Math.min(now, this.#overdueAt);
    for (const write of writes) {
      if (write.op === "attempt") this.#running.set(write.key, now);
      if (write.op !== "settle" && write.op !== "backoff") continue;
      this.#longestMs = Math.max(this.#longestMs, now - (this.#running.get(write.key) ?? now));
      this.#running.delete(write.key);
    }
  }

  get holdsBack(): boolean {
    const [oldest] = this.#running.values();
    if (oldest === undefined) return false;
    const now = clock.now();
    if (now + this.#longestMs + MARGIN_MS >= this.endsAt) return true;
    return oldest >= this.#overdueAt && now - oldest <= this.#longestMs * 2;
  }
}
