import { and, eq, gte, lt, max, sql, sum } from "drizzle-orm";
import { clock } from "../platform/clock.ts";
import type { Storage } from "../platform/storage.ts";
import type { Claim } from "./claim.ts";
import { charges, reservations } from "./schema.ts";

/** Every time zone's midnight is at a multiple of this. */
const BUCKET_MS = 15 * 60_000;
const KEEP_MS = 90 * 86_400_000;
const MAX_TOTALS = 10_000;

export type Reservation = typeof reservations.$inferSelect;

/** What one account has spent and reserved. Change it only inside a commit. */
export class Books {
  /** Oldest first. */
  readonly open = new Map<string, Reservation>();
  readonly #reserved = new Map<string, number>();
  readonly #totals = new Map<string, { from: number; amount: number }>();
  #lastChargeAt = 0;

  constructor(private readonly storage: Storage) {
    if (!storage.exists) return;
    const { db } = storage;
    for (const reservation of db.select().from(reservations).orderBy(reservations.at).all()) this.#hold(reservation);
    this.#lastChargeAt =
      db
        .select({ at: max(charges.at) })
        .from(charges)
        .get()?.at ?? 0;
  }

  /** When the last of its charges will be too old to count. */
  get expiresAt(): number {
    return this.#lastChargeAt + KEEP_MS;
  }

  reserved(scope: string): number {
    return this.#reserved.get(scope) ?? 0;
  }

  spent(scope: string, from: number): number {
    const known = this.#totals.get(scope);
    if (known?.from === from) return known.amount;
    if (!this.storage.exists) return 0;
    const since = and(eq(charges.scope, scope), gte(charges.at, from));
    const amount = Number(
      this.storage.db
        .select({ amount: sum(charges.amount) })
        .from(charges)
        .where(since)
        .get()?.amount,
    );
    if (this.#totals.size >= MAX_TOTALS) this.#totals.clear();
    this.#totals.set(scope, { from, amount });
    return amount;
  }

  reserve(claim: Claim): void {
    const reservation = { id: claim.id, at: clock.now(), claim };
    this.storage.db.insert(reservations).values(reservation).run();
    this.#hold(reservation);
  }

  /** A call is charged to the period in which it began. */
  settle({ id, at: began, claim }: Reservation, amount: number): void {
    const { db } = this.storage;
    db.delete(reservations).where(eq(reservations.id, id)).run();
    this.open.delete(id);
    this.#addReserved(claim, -1);
    if (amount === 0) return;

    const at = began - (began % BUCKET_MS);
    const scopes = Object.values(claim.scopes);
    db.insert(charges)
      .values(scopes.map((scope) => ({ scope, at, amount })))
      .onConflictDoUpdate({ target: [charges.scope, charges.at], set: { amount: sql`${charges.amount} + ${amount}` } })
      .run();
    for (const total of scopes.map((scope) => this.#totals.get(scope)))
      if (total && at >= total.from) total.amount += amount;
    if (at <= this.#lastChargeAt) return;
    this.#lastChargeAt = at;
    db.delete(charges)
      .where(lt(charges.at, at - KEEP_MS))
      .run();
  }

  /** One scope's charges, or everything. False if there were none. */
  erase(scope?: string): boolean {
    const { db } = this.storage;
    const which = scope === undefined ? undefined : eq(charges.scope, scope);
    const found = db.select().from(charges).where(which).limit(1).get() !== undefined;
    db.delete(charges).where(which).run();
    this.#totals.clear();
    if (scope !== undefined) return found;
    for (const reservation of this.open.values()) this.settle(reservation, 0);
    this.#lastChargeAt = 0;
    return found;
  }

  #hold(reservation: Reservation): void {
    this.open.set(reservation.id, reservation);
    this.#addReserved(reservation.claim, 1);
  }

  #addReserved({ scopes, amount }: Claim, sign: 1 | -1): void {
    for (const scope of Object.values(scopes)) {
      const total = this.reserved(scope) + sign * (amount ?? 0);
      if (total > 0) this.#reserved.set(scope, total);
      else this.#reserved.delete(scope);
    }
  }
}
