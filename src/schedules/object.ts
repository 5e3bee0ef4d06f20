import { DurableObject } from "cloudflare:workers";
import { min } from "drizzle-orm";
import { answer, callObject } from "../platform/calls.ts";
import { clock } from "../platform/clock.ts";
import { Host } from "../platform/host.ts";
import { schedulerMigrations, schedules } from "./schema.ts";
import { adoptDeclared, fireDue } from "./tick.ts";

/** The one scheduler. The cron trigger and its own alarm run the same tick, and a tick that comes twice does nothing. */
export class StintScheduler extends DurableObject {
  readonly #host: Host = new Host(this.ctx, {
    migrations: schedulerMigrations,
    dueAt: () =>
      this.#host.storage.db
        .select({ time: min(schedules.nextAt) })
        .from(schedules)
        .get()?.time ?? null,
    wake: () => this.#tick(0),
  });
  /** The code cannot change under a live object, so once is enough. */
  #adopted = false;

  override alarm(): void {
    this.#host.alarm();
  }

  tick(time: number) {
    return answer(() => this.#tick(time));
  }

  #tick(time: number): void {
    this.#host.commit(() => {
      if (!this.#adopted) adoptDeclared(this.#host, clock.now());
      this.#adopted = true;
      fireDue(this.#host, Math.max(time, clock.now()));
    });
  }
}

/** `time` is the cron trigger's own, which counts if this object's clock is a little behind it. */
export function tickSchedules(time = 0): Promise<void> {
  return callObject("StintScheduler", "scheduler", (scheduler: StintScheduler) => scheduler.tick(time));
}
