import { and, asc, desc, eq, isNotNull, isNull, lte, max, min, sql, sum } from "drizzle-orm";
import type { DrizzleSqliteDODatabase } from "drizzle-orm/durable-sqlite";
import { lines, tickets } from "./schema.ts";

export type Ticket = typeof tickets.$inferSelect;

/**
 * The runs behind one limit. The next is of the highest rank; among keys of that rank, from the one served longest ago;
 * and within a key, the first to arrive. Each operation is a few index lookups, however many are waiting.
 */
export class FairQueue {
  #totals: { waiting: number; held: number; turn: number } | undefined;

  constructor(
    private readonly db: DrizzleSqliteDODatabase,
    private readonly perKey: () => number | null,
  ) {}

  get totals(): { waiting: number; held: number; turn: number } {
    if (!this.#totals) {
      const row = this.db
        .select({ waiting: sum(lines.waiting), held: sum(lines.held), turn: max(lines.turn) })
        .from(lines)
        .get();
      this.#totals = { waiting: Number(row?.waiting), held: Number(row?.held), turn: Number(row?.turn) };
    }
    return this.#totals;
  }

  find(runId: string): Ticket | undefined {
    return this.db.select().from(tickets).where(eq(tickets.runId, runId)).get();
  }

  add(ticket: Omit<Ticket, "grantedAt">): void {
    this.db.insert(tickets).values(ticket).run();
    this.#adjust(ticket.key, { waiting: 1 });
  }

  remove({ runId, key, grantedAt }: Ticket): void {
    this.db.delete(tickets).where(eq(tickets.runId, runId)).run();
    this.#adjust(key, grantedAt === null ? { waiting: -1 } : { held: -1 });
  }

  next(): Ticket | undefined {
    const query = this.db.select().from(lines).where(isNotNull(lines.rank));
    const line = query.orderBy(desc(lines.rank), asc(lines.turn)).limit(1).get();
    return line && this.#head(line.key);
  }

  /** Marks a slot as granted, or as confirmed again. */
  stamp({ runId, key, grantedAt }: Ticket, now: number): void {
    this.db.update(tickets).set({ grantedAt: now }).where(eq(tickets.runId, runId)).run();
    if (grantedAt === null) this.#adjust(key, { waiting: -1, held: 1 });
  }

  oldestGrantAt(): number | null {
    return (
      this.db
        .select({ time: min(tickets.grantedAt) })
        .from(tickets)
        .where(isNotNull(tickets.grantedAt))
        .get()?.time ?? null
    );
  }

  grantedBefore(time: number, limit: number): Ticket[] {
    return this.db.select().from(tickets).where(lte(tickets.grantedAt, time)).limit(limit).all();
  }

  /** The keys of those among these runs that wait, one for each. */
  keysWaiting(runIds: string[]): string[] {
    const among = sql`${tickets.runId} IN (SELECT value FROM json_each(${JSON.stringify(runIds)}))`;
    const rows = this.db.select().from(tickets).where(among).all();
    return rows.filter(({ grantedAt }) => grantedAt === null).map(({ key }) => key);
  }

  busiest(limit: number): { key: string; waiting: number; held: number }[] {
    const { key, waiting, held } = lines;
    return this.db.select({ key, waiting, held }).from(lines).orderBy(desc(waiting), desc(held)).limit(limit).all();
  }

  /** After `perKey` has changed. */
  rerank(): void {
    for (const { key } of this.db.select({ key: lines.key }).from(lines).all()) this.#adjust(key, {});
  }

  #head(key: string): Ticket | undefined {
    const query = this.db
      .select()
      .from(tickets)
      .where(and(eq(tickets.key, key), isNull(tickets.grantedAt)));
    return query.orderBy(desc(tickets.rank), asc(tickets.arrival)).limit(1).get();
  }

  #adjust(key: string, change: { waiting?: number; held?: number }): void {
    const { totals } = this;
    const before = this.db.select().from(lines).where(eq(lines.key, key)).get();
    const waiting = (before?.waiting ?? 0) + (change.waiting ?? 0);
    const held = (before?.held ?? 0) + (change.held ?? 0);
    totals.waiting += change.waiting ?? 0;
    totals.held += change.held ?? 0;
    if (waiting + held === 0) {
      this.db.delete(lines).where(eq(lines.key, key)).run();
      return;
    }
    const open = waiting > 0 && held < (this.perKey() ?? Number.POSITIVE_INFINITY);
    const turn = !before || change.held === 1 ? ++totals.turn : before.turn;
    const set = { waiting, held, turn, rank: open ? (this.#head(key)?.rank ?? null) : null };
    this.db
      .insert(lines)
      .values({ key, ...set })
      .onConflictDoUpdate({ target: lines.key, set })
      .run();
  }
}
