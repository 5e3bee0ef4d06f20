import { Backstop, type BackstopOptions, SLOW_MS } from "./backstop.ts";
import { clock, earliest } from "./clock.ts";
import { report } from "./env.ts";
import { objectDispatcher } from "./messages.ts";
import type { Migrations } from "./migrations.ts";
import { type Dispatcher, Outbox } from "./outbox.ts";
import { Storage } from "./storage.ts";

/** While work executes, the alarm is never further away than this, so a crash is noticed within 5 s. */
const WATCHDOG_MS = 4000;
const MOMENT_MS = 1000;
const PAUSE_AFTER_FAULT_MS = 30_000;

/** What keeps an object awake only for the clock. `stint/test` must not wait for these, since its clock stands still. */
export const pauses = new WeakSet<Promise<unknown>>();

export interface HostOptions {
  migrations?: Migrations;
  /** By a lane's name, or the part before its colon. Other lanes are addresses, and get object messages. */
  dispatchers?: Record<string, Dispatcher>;
  /** When the object has nothing left worth keeping. Once its messages have gone too, its storage is deleted. */
  expiry?: { at(): number | null; forget(): void };
  /** How the cron trigger hears that the object must be woken, should its alarm be lost. */
  backstop?: BackstopOptions;
  /** When the object next has something to do, from its stored state alone. 0 means now. */
  dueAt?(): number | null;
  /** Does what is due. Starts work, but does not wait for it. */
  wake?(): void;
}

interface Transaction {
  last: Set<() => void>;
  lastOfAll: Set<() => void>;
  after: (() => void)[];
}

/** What every object is built on: transactions, the outbox, and the one alarm, which is derived and never set by hand. */
export class Host {
  readonly storage: Storage;
  readonly outbox: Outbox;
  readonly #backstop: Backstop | undefined;
  #transaction: Transaction | undefined;
  readonly #deferred: (() => void)[] = [];
  /** What the alarm is set to. Unknown after a wake. */
  #armed: number | null | undefined;
  #watchdogAt = 0;
  #pausedUntil = 0;
  #timing = false;
  #holdingMessages = false;

  constructor(
    private readonly ctx: DurableObjectState,
    private readonly options: HostOptions,
  ) {
    this.storage = new Storage(ctx.storage, options.migrations ?? {});
    this.outbox = new Outbox(
      this.storage,
      (lane) => options.dispatchers?.[lane.split(":", 1)[0] as string] ?? objectDispatcher,
      (change) => this.commit(change),
      () => this.#listIfStuck(),
    );
    this.#backstop =
      options.backstop &&
      new Backstop(options.backstop, { background: (work) => this.background(work), rearm: () => this.#settle() });
  }

  /**
   * Makes a change, its messages and its alarm durable together. Nested calls join the outer one.
   *
   * Refuse bad requests before calling this. Memory mirrors storage and cannot be rolled back, so if `change`
   * throws, the object resets and rebuilds itself from what was last committed.
   */
  commit<T>(change: () => T): T {
    if (this.#transaction) return change();
    const transaction: Transaction = { last: new Set(), lastOfAll: new Set(), after: [] };
    this.#transaction = transaction;
    let result: T;
    try {
      this.storage.create();
      result = this.ctx.storage.transactionSync(() => {
        for (const earlier of this.#deferred.splice(0)) earlier();
        const value = change();
        for (const callbacks of [transaction.last, transaction.lastOfAll]) {
          for (const callback of callbacks) {
            callbacks.delete(callback);
            callback();
          }
        }
        return value;
      });
    } catch (error) {
      report("a write failed, so the object is resetting", error);
      this.ctx.abort("Stint could not write to this object's storage.");
      throw error;
    } finally {
      this.#transaction = undefined;
    }
    this.#settle();
    for (const callback of transaction.after) callback();
    return result;
  }

  /**
   * A commit for what another object sent. No message leaves from now until the next alarm: production counts an
   * object's calls as nested in its newest incoming one, and objects that answered at once would soon reach its limit.
   */
  receive<T>(change: () => T): T {
    this.#holdingMessages = true;
    return this.commit(change);
  }

  /** Makes a change at the start of the next commit, which the caller must be sure of. A crash until then loses it. */
  defer(change: () => void): void {
    this.#deferred.push(change);
  }

  /** Runs once at the end of this commit, however often it is asked for: many changes, one row written. */
  last(callback: () => void): void {
    this.commit(() => this.#transaction?.last.add(callback));
  }

  /** The same, but after those, for what gathers their work. It must not ask for `last`. */
  lastOfAll(callback: () => void): void {
    this.commit(() => this.#transaction?.lastOfAll.add(callback));
  }

  /** Runs when the commit in progress is over. Whatever it sends, the output gate holds until the writes are durable. */
  after(callback: () => void): void {
    if (this.#transaction) this.#transaction.after.push(callback);
    else callback();
  }

  /** Keeps the object awake for work that outlives the event that started it. */
  background(work: Promise<unknown>): void {
    this.ctx.waitUntil(work.catch((error) => report("background work failed", error)));
  }

  /** The same, for work that begins in a moment. */
  later(ms: number, work: () => unknown): void {
    const pause = new Promise<void>((resolve) => clock.after(ms, resolve));
    pauses.add(pause);
    this.ctx.waitUntil(pause);
    void pause.then(() => this.background(Promise.resolve().then(work)));
  }

  /** Resolves once everything committed so far would survive a crash. */
  durable(): Promise<void> {
    return this.ctx.storage.sync();
  }

  /** The due time of work in progress. It holds still until it passes, because each move of the alarm is a billed row. */
  watchdog(): number {
    const now = clock.now();
    if (this.#watchdogAt <= now) this.#watchdogAt = now + WATCHDOG_MS;
    return this.#watchdogAt;
  }

  /** The alarm handler. It never throws: after six throws, the runtime would stop calling it for good. */
  alarm(): void {
    this.#holdingMessages = false;
    this.#backstop?.expectAlarm(null);
    if (!this.storage.exists) return;
    this.#armed = undefined;
    if ((this.#expiresAt() ?? Number.POSITIVE_INFINITY) <= clock.now()) {
      this.storage.destroy();
      this.options.expiry?.forget();
      return;
    }
    try {
      this.options.wake?.();
    } catch (error) {
      report("an alarm failed", error);
      this.#pausedUntil = clock.now() + PAUSE_AFTER_FAULT_MS;
    }
    this.#listIfStuck();
    this.#settle();
  }

  #listIfStuck(): void {
    if (this.outbox.isStuck(clock.now() - SLOW_MS)) this.#backstop?.list();
  }

  #expiresAt(): number | null {
    return this.outbox.empty ? (this.options.expiry?.at() ?? null) : null;
  }

  #settle(): void {
    if (!this.storage.exists) return;
    if (!this.#holdingMessages) for (const delivery of this.outbox.flush()) this.background(delivery);

    this.#backstop?.review();
    const work = this.options.dueAt?.() ?? null;
    const next = earliest(
      work === null ? null : Math.max(work, this.#pausedUntil),
      this.#messagesDueAt(),
      this.#expiresAt(),
      this.#backstop?.retryAt,
    );
    const due = next !== null && next <= clock.now() ? 0 : next;
    if (due === this.#armed) return;
    this.#armed = due;
    // The next work gets the whole interval, rather than what is left of this one.
    if (due === null) this.#watchdogAt = 0;
    this.#backstop?.expectAlarm(due);
    // Not awaited: with no await since the writes, the alarm commits with them.
    if (due === null) void this.ctx.storage.deleteAlarm();
    else void this.ctx.storage.setAlarm(Math.max(due - clock.skew, Date.now()));
  }

  /** Messages that are due in a moment go by timer, under the watchdog: moving the alarm for them would cost more. */
  #messagesDueAt(): number | null {
    const due = this.outbox.dueAt(() => this.watchdog());
    if (due === null || this.#holdingMessages || due - clock.now() > MOMENT_MS) return due;
    if (!this.#timing) {
      this.#timing = true;
      this.later(Math.max(due - clock.now(), 0), () => {
        this.#timing = false;
        this.#settle();
      });
    }
    return this.watchdog();
  }
}
