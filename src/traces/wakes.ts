import { lt, sql } from "drizzle-orm";
import { randomId } from "../engine/ids.ts";
import type { BackstopOptions } from "../platform/backstop.ts";
import type { Address } from "../platform/context.ts";
import { wakes } from "./schema.ts";
import { db, execute, statement, unwrapped } from "./store.ts";

/** For each cron tick. */
const MAX_WAKES = 500;

export type Wake = typeof wakes.$inferSelect;

/** Give this to the `Host` of any object that sends messages or has work of its own. */
export function backstopFor(address: Address, dueAt?: BackstopOptions["dueAt"]): BackstopOptions {
  return { address, dueAt, list };
}

async function list(address: Address, dueAt: number): Promise<void> {
  const values = sql`(${address}, ${randomId("wake")}, ${Math.ceil(dueAt)})`;
  await execute([statement(sql`INSERT OR REPLACE INTO ${wakes} (address, id, due_at) VALUES ${values}`)], "write");
}

/** At random, so that those which cannot be woken crowd out no other. */
export function findWakes(before: number): Promise<Wake[]> {
  return unwrapped(db.select().from(wakes).where(lt(wakes.dueAt, before)).orderBy(sql`random()`).limit(MAX_WAKES));
}

/** An object that has listed itself again since has another id, and stays. */
export async function removeWakes(done: Wake[]): Promise<void> {
  if (done.length === 0) return;
  const pairs = JSON.stringify(done.map(({ address, id }) => [address, id]));
  const listed = sql`SELECT value ->> 0, value ->> 1 FROM json_each(${pairs})`;
  await execute([statement(sql`DELETE FROM ${wakes} WHERE (address, id) IN (${listed})`)], "write");
}
