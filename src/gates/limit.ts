import { desc, eq, lte } from "drizzle-orm";
import { clock, earliest } from "../platform/clock.ts";
import { parseAddress } from "../platform/context.ts";
import type { Host } from "../platform/host.ts";
import type { SlotRequest } from "../platform/messages.ts";
import { tasks } from "../tasks/definition.ts";
import { callRun } from "../tasks/protocol.ts";
import type { Limits } from "../tasks/queue.ts";
import { FairQueue, type Ticket } from "./fair-queue.ts";
import { starts } from "./schema.ts";

/** Above any priority, so a run that has waited gets its slot back ahead of new runs. */
const RESUMING = 1e10;
/** While others wait, a holder is asked this often whether it still has its slot, so that none can leak. */
const CONFIRM_MS = 60_000;
const MAX_GRANTS_AT_ONCE = 200;
const MAX_HOLDERS_NAMED = 10_000;
const UNLIMITED: Limits = { total: null, perKey: null, rate: null };

export interface Controls {
  paused: boolean;
  override: Partial<Limits> | null;
}

export interface LimitView extends Controls {
  limits: Limits;
  running: number;
  queued: number;
  keys: { key: string; running: number; queued: number }[];
}

/** One queue's limits, and the runs behind them. Call its methods inside a commit. */
export class Limit {
  readonly #queue: FairQueue;
  /** `rankedFor` is the limit for each key that the lines reflect. A deploy can change it. */
  #stored: Controls & { rankedFor: number | null };

  constructor(
    private readonly host: Host,
    private readonly name: string,
  ) {
    this.#stored = host.storage.readJson("limit") ?? { paused: false, override: null, rankedFor: null };
    this.#queue = new FairQueue(host.storage.db, () => this.#stored.rankedFor);
  }

  /** A queue that the code no longer has lets its runs through. */
  get #limits(): Limits {
    return { ...(tasks().queues.get(this.name)?.limits ?? UNLIMITED), ...this.#stored.override };
  }

  view(): LimitView {
    const { paused, override } = this.#stored;
    const { held: running, waiting: queued } = this.#queue.totals;
    const keys = this.#queue.busiest(100).map(({ key, held, waiting }) => ({ key, running: held, queued: waiting }));
    return { paused, override, limits: this.#limits, running, queued, keys };
  }

  holders(): string[] {
    return this.#queue.grantedBefore(Number.MAX_SAFE_INTEGER, MAX_HOLDERS_NAMED).map(({ runId }) => runId);
  }

  keysWaiting(runIds: string[]): string[] {
    return this.#queue.keysWaiting(runIds);
  }

  control(change: Partial<Controls>): void {
    this.#store(change);
    this.wake();
  }

  take({ type, runId, ticket, key, priority, order, resuming }: SlotRequest): void {
    const known = this.#queue.find(runId);
    if (known && (known.ticket > ticket || (known.ticket === ticket && type === "acquire"))) return;
    if (known) this.#queue.remove(known);
    if (type === "acquire")
      this.#queue.add({ runId, ticket, key, rank: priority + (resuming ? RESUMING : 0), arrival: order });
  }

  dueAt(): number | null {
    if (this.#queue.totals.waiting === 0 || this.#stored.paused) return null;
    if (this.#stored.rankedFor !== this.#limits.perKey) return 0;
    const oldest = this.#queue.oldestGrantAt();
    return earliest(this.#next()?.at, oldest === null ? null : oldest + CONFIRM_MS);
  }

  wake(): void {
    const now = clock.now();
    const { perKey } = this.#limits;
    if (this.#stored.rankedFor !== perKey) {
      this.#store({ rankedFor: perKey });
      this.#queue.rerank();
    }
    for (let grants = 0, next = this.#next(); next && next.at <= now && grants < MAX_GRANTS_AT_ONCE; grants++) {
      if (!isResuming(next.ticket)) this.#countStart(now);
      this.#grant(next.ticket, now);
      next = this.#next();
    }
    if (this.#queue.totals.waiting === 0) return;
    for (const ticket of this.#queue.grantedBefore(now - CONFIRM_MS, MAX_GRANTS_AT_ONCE)) this.#grant(ticket, now);
  }

  /** Offers a run its slot. If it has ended, moved on or been erased, the slot is freed. */
  async deliverGrant(lane: string, ticket: number): Promise<void> {
    const { id: runId } = parseAddress(lane);
    if (await callRun(runId, (run) => run.grant(this.name, ticket))) return;
    this.host.commit(() => {
      const known = this.#queue.find(runId);
      if (known?.ticket === ticket) this.#queue.remove(known);
    });
  }

  /** Who is next, if there is a slot for them, and when the rate allows it. */
  #next(): { ticket: Ticket; at: number } | undefined {
    const { total, rate } = this.#limits;
    const free = !this.#stored.paused && this.#queue.totals.held < (total ?? Number.POSITIVE_INFINITY);
    const ticket = free ? this.#queue.next() : undefined;
    if (!ticket || !rate || isResuming(ticket)) return ticket && { ticket, at: 0 };
    const position = this.#lastStart() - rate.limit + 1;
    const oldest = this.host.storage.db.select().from(starts).where(eq(starts.position, position)).get();
    return { ticket, at: oldest ? oldest.at + rate.perMs : 0 };
  }

  #grant(ticket: Ticket, now: number): void {
    this.#queue.stamp(ticket, now);
    this.host.outbox.post(`grant:${ticket.runId}`, { message: ticket.ticket });
  }

  #lastStart(): number {
    return this.host.storage.db.select().from(starts).orderBy(desc(starts.position)).limit(1).get()?.position ?? 0;
  }

  #countStart(at: number): void {
    const { rate } = this.#limits;
    if (!rate) return;
    const { db } = this.host.storage;
    const position = this.#lastStart() + 1;
    db.insert(starts).values({ position, at }).run();
    db.delete(starts)
      .where(lte(starts.position, position - rate.limit))
      .run();
  }

  #store(change: Partial<Controls & { rankedFor: number | null }>): void {
    this.#stored = { ...this.#stored, ...change };
    this.host.storage.writeJson("limit", this.#stored);
  }
}

function isResuming({ rank }: Ticket): boolean {
  return rank > RESUMING / 2;
}
