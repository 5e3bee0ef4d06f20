import type { Clock } from "./clock.ts";
import type { Activity } from "./scope.ts";

const HOLD_LIMIT_MS = 2000;

/**
 * Between two durable calls, the AI SDK may await a hook that takes real time. Delivering another branch's completion
 * meanwhile would make the order depend on that time, so such an activity holds deliveries back. The hold has a limit,
 * in case the hook is itself waiting for that other branch.
 */
export class Activities {
  /** Open, with no durable call outstanding. */
  readonly #between = new Set<Activity>();
  #cancelLimit: (() => void) | undefined;
  #lapsed = false;

  constructor(
    private readonly clock: Clock,
    private readonly onRelease: () => void,
  ) {}

  /** Whether any is doing work that the journal cannot see. */
  get working(): boolean {
    return this.#between.size > 0;
  }

  open(): Activity {
    let outstanding = 0;
    let closed = false;
    const update = () => {
      if (outstanding === 0 && !closed) this.#between.add(activity);
      else if (this.#between.delete(activity) && !this.working) this.release();
    };
    const activity: Activity = {
      enter: () => {
        outstanding++;
        update();
        return () => {
          outstanding--;
          update();
        };
      },
      close: () => {
        closed = true;
        update();
      },
    };
    update();
    return activity;
  }

  /** Asked when a completion is ready. The first refusal starts the limit. */
  holds(): boolean {
    if (!this.working || this.#lapsed) return false;
    this.#cancelLimit ??= this.clock.after(HOLD_LIMIT_MS, () => {
      this.#lapsed = true;
      this.onRelease();
    });
    return true;
  }

  release(): void {
    this.#cancelLimit?.();
    this.#cancelLimit = undefined;
    this.#lapsed = false;
    this.onRelease();
  }
}
