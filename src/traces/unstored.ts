import { inScope } from "../engine/scope.ts";
import type { Host } from "../platform/host.ts";
import type { TraceEvent } from "./events.ts";
import { writeEvents } from "./writing.ts";

/** How long an event waits for others to travel with. */
export const DELAY_MS = 500;
/** So a crash loses no more events than this, and only the latest. */
export const MAX_UNSTORED = 100;

/**
 * Events that the object could work out again after a crash. They go to the store from memory, which saves writing and
 * deleting a row of the outbox. If that fails, or earlier events are still waiting there, they join the outbox after all.
 */
export class Unstored {
  #events: TraceEvent[] = [];
  #sending = false;

  constructor(
    private readonly host: Host,
    private readonly store: (events: TraceEvent[]) => void,
  ) {}

  /** False if there is no room for them. */
  add(events: TraceEvent[]): boolean {
    if (this.#events.length + events.length > MAX_UNSTORED) return false;
    this.#events.push(...events);
    if (!this.#sending) this.#sendLater();
    return true;
  }

  /** For storing ahead of an event that must be stored. Those on their way are among them, since they may not arrive. */
  take(): TraceEvent[] {
    const events = this.#events;
    this.#events = [];
    return events;
  }

  #sendLater(): void {
    this.#sending = true;
    inScope(undefined, () => this.host.later(DELAY_MS, () => this.#send()));
  }

  async #send(): Promise<void> {
    const sent = this.#events.length === 0 || (this.host.outbox.backlog("traces") === 0 && (await this.#write()));
    if (!sent && this.#events.length > 0) this.host.commit(() => this.store(this.take()));
    this.#sending = false;
    if (this.#events.length > 0) this.#sendLater();
  }

  async #write(): Promise<boolean> {
    const events = this.#events;
    const count = events.length;
    try {
      await writeEvents(events.slice());
      events.splice(0, count);
      return true;
    } catch {
      return false; // the outbox tries again, and reports what is wrong
    }
  }
}
