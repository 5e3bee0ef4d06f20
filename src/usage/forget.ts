import { sql } from "drizzle-orm";
import type { Whose } from "../capability/erasure.ts";
import { digest } from "../engine/ids.ts";
import { clock } from "../platform/clock.ts";
import { execute, statement } from "../traces/store.ts";
import { bookings, forgotten, hours } from "./schema.ts";

/** A database has one writer, and everyone else waits for it. */
const BATCH_ROWS = 5000;

function keyOf({ tenant, subject }: Whose): string {
  return digest(JSON.stringify([tenant, subject]));
}

/** The keys of the erasures that would take this booking's subject. */
export function keysCovering({ tenant, subject }: { tenant: string; subject: string | null }): string[] {
  return subject === null ? [] : [{ tenant }, { subject }, { tenant, subject }].map(keyOf);
}

/**
 * Takes subjects' names off a batch of bookings, and counts them. Call it until it counts none. The totals stay.
 * A call that has begun by now, but is booked later, gets no name either.
 */
export async function forgetSubjects(whose: Whose): Promise<number> {
  const remember = sql`INSERT OR REPLACE INTO ${forgotten} VALUES (${keyOf(whose)}, ${clock.now()})`;
  const tenants = whose.tenant ?? sql`SELECT tenant FROM ${hours}`;
  const subject = whose.subject === undefined ? sql`IS NOT NULL` : sql`= ${whose.subject}`;
  const clear = sql`UPDATE ${bookings} SET subject = NULL WHERE (tenant, time, id) IN (
    SELECT tenant, time, id FROM ${bookings} INDEXED BY stint_usage_subject
    WHERE tenant IN (${tenants}) AND subject ${subject} LIMIT ${BATCH_ROWS}) RETURNING 1`;
  const [, cleared = []] = await execute([remember, clear].map(statement), "write");
  return cleared.length;
}
