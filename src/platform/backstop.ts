import { inScope } from "../engine/scope.ts";
import { clock } from "./clock.ts";
import type { Address } from "./context.ts";

/** An alarm can be a minute late. Past this, the cron trigger takes it for lost. */
export const OVERDUE_MS = 2 * 60_000;
/** An ordinary alarm or message has come long before this, and so is never listed. */
export const SLOW_MS = 5000;
const RETRY_MS = 5 * 60_000;

export interface BackstopOptions {
  address: Address;
  /** Has the cron trigger wake that object, some time after `dueAt`. It replaces what was listed before. */
  list(address: Address, dueAt: number): Promise<void>;
  /** Work to come that the cron trigger knows of in no other way. */
  dueAt?(): number | null;
}

/**
 * Lists an object for the cron trigger while it depends on an alarm that nothing else would replace. It calls the list
 * directly, since the outbox needs that alarm too. It stores nothing: an object that wakes lists itself again.
 */
export class Backstop {
  /** When to try again, if the list was down. */
  retryAt: number | null = null;
  #listedFor = Number.POSITIVE_INFINITY;
  #stopWaiting: (() => void) | undefined;

  constructor(
    private readonly options: BackstopOptions,
    private readonly host: { background(work: Promise<unknown>): void; rearm(): void },
  ) {}

  /** After each commit and alarm. */
  review(): void {
    const now = clock.now();
    if (this.retryAt !== null && this.retryAt <= now) this.retryAt = null;
    const due = this.options.dueAt?.() ?? 0;
    // What is due now is about to be done, or `expectAlarm` notices.
    if (due > now) this.list(due);
  }

  /** With each move of the alarm, and with null when it rings. */
  expectAlarm(time: number | null): void {
    this.#stopWaiting?.();
    const imminent = time !== null && time <= clock.now() + 1000;
    this.#stopWaiting = imminent ? clock.after(SLOW_MS, () => this.list()) : undefined;
  }

  list(dueAt = clock.now()): void {
    // The cron trigger removes a listing once it is overdue.
    const stands = this.#listedFor > clock.now() - OVERDUE_MS / 2;
    if ((stands && this.#listedFor <= dueAt) || (this.retryAt ?? 0) > clock.now()) return;
    this.#listedFor = dueAt;
    const { address, list } = this.options;
    const listing = inScope(undefined, () => list(address, dueAt)).catch(() => {
      this.#listedFor = Number.POSITIVE_INFINITY;
      this.retryAt = clock.now() + RETRY_MS;
      this.host.rearm();
    });
    this.host.background(listing);
  }
}
