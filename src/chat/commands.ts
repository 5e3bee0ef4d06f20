import { StintError } from "../engine/stint-error.ts";
import { clock } from "../platform/clock.ts";
import { InOrder } from "../platform/in-order.ts";
import type { Principal } from "../platform/principal.ts";
import { covers } from "../platform/roles.ts";

const MAX_WAITING = 1000;
const PACE = { requests: 120, perMs: 60_000 };

/** Commands can await the app's code or its storage. They still take effect in the order in which they arrived. */
export class Commands extends InOrder {
  #window = { until: 0, requests: 0 };

  override run<T>(command: () => Promise<T>): Promise<T> {
    if (this.pending < MAX_WAITING) return super.run(command);
    const message = `${MAX_WAITING} requests are already waiting for this chat. Try again when it has caught up.`;
    return Promise.reject(new StintError("limit_exceeded", message));
  }

  /** Counts a send or an action, each of which can spend the app's money. In memory, since a flood keeps the object awake. */
  pace({ role }: Principal): void {
    if (covers(role, "operator")) return;
    if (this.#window.until <= clock.now()) this.#window = { until: clock.now() + PACE.perMs, requests: 0 };
    if (++this.#window.requests <= PACE.requests) return;
    const message = `A chat takes at most ${PACE.requests} messages and actions a minute, so this one was not stored. Wait a moment, and send it again.`;
    throw new StintError("limit_exceeded", message, {
      retryAfter: Math.ceil((this.#window.until - clock.now()) / 1000),
    });
  }
}
