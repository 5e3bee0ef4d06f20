import { AsyncLocalStorage } from "node:async_hooks";
import timers from "node:timers";
import type { Clock } from "../../engine/clock.ts";
import { Life } from "./life.ts";

// Taken now, before a test can install fake timers.
const { setImmediate, setTimeout } = timers;
const outside = AsyncLocalStorage.snapshot();

const LONGEST_CLIENT_PAUSE_MS = 1000;

interface Timer {
  at: number;
  fire(): void;
}

/** The fake clock, and the turns of the event loop in which the runtime acts. Time moves only when it is told to. */
export class Timeline implements Clock {
  /** True through a turn and its microtasks. False while anything else has the event loop, such as a real timer. */
  inTurn = false;
  #queued = 0;
  #stopped = false;
  readonly #timers = new Set<Timer>();
  #now: number;

  constructor(
    start: number,
    private readonly onError: (error: unknown) => void,
  ) {
    this.#now = start;
  }

  readonly now = (): number => this.#now;

  /** No jitter, so a test knows when a retry is due. */
  readonly random = (): number => 0;

  readonly after = (ms: number, callback: () => void): (() => void) => {
    const life = Life.current;
    const inContext = AsyncLocalStorage.snapshot();
    // The test's own call pauses before it tries a crashed object again, and the test cannot move the clock meanwhile.
    const delay = !life && ms <= LONGEST_CLIENT_PAUSE_MS ? 0 : ms;
    return this.at(this.#now + delay, () => life?.alive !== false && inContext(callback));
  };

  /** Belongs to nobody, so it outlasts a crash. Returns a function that cancels it. */
  at(time: number, callback: () => void): () => void {
    let canceled = false;
    const timer = { at: time, fire: () => this.soon(() => canceled || callback()) };
    if (time <= this.#now) timer.fire();
    else this.#timers.add(timer);
    return () => {
      canceled = true;
      this.#timers.delete(timer);
    };
  }

  /** Runs `task` in a turn of its own, outside the caller's async context. */
  soon(task: () => void): void {
    this.#queued++;
    outside(() => {
      setImmediate(() => {
        this.inTurn = true;
        try {
          if (!this.#stopped) task();
        } catch (error) {
          this.onError(error);
        }
      });
      // Between two immediates, Node runs every microtask and nothing else.
      setImmediate(() => {
        this.inTurn = false;
        this.#queued--;
      });
    });
  }

  /** Runs nothing more. */
  stop(): void {
    this.#stopped = true;
  }

  /** Resolves when no turn is left to run at the present time. */
  async drained(): Promise<void> {
    do await new Promise((resolve) => outside(() => setImmediate(resolve)));
    while (this.#queued > 0);
  }

  /** Gives real timers and I/O a millisecond. */
  pause(): Promise<void> {
    return new Promise((resolve) => outside(() => setTimeout(resolve, 1)));
  }

  /** Moves to the next timer and fires all that are due then. If none is due by `limit`, moves there and returns false. */
  step(limit = Number.POSITIVE_INFINITY): boolean {
    let next = Number.POSITIVE_INFINITY;
    for (const { at } of this.#timers) next = Math.min(next, at);
    const time = Math.min(next, limit);
    if (time === Number.POSITIVE_INFINITY) return false;
    this.#now = Math.max(this.#now, time);
    for (const timer of this.#timers) if (timer.at <= time && this.#timers.delete(timer)) timer.fire();
    return next <= limit;
  }
}
