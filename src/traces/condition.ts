import { count, eq, gte, isNotNull, sql } from "drizzle-orm";
import { clock } from "../platform/clock.ts";
import { drops, runs, stuckChats } from "./schema.ts";
import { db, unwrapped } from "./store.ts";

const MAX_STUCK_CHATS = 100;

/** What the store can say of its own state, and of the app's. */
export async function readCondition() {
  const total = (name: "content" | "spans" | "exports") => sql<number>`coalesce(sum(${drops[name]}), 0)`;
  const [[schema], [dropped], [parked], stuck] = await Promise.all([
    unwrapped(db.select({ version: count() }).from(sql`stint_migrations`).where(sql`name GLOB 'traces/*'`)),
    unwrapped(
      db
        .select({ content: total("content"), spans: total("spans"), exports: total("exports") })
        .from(drops)
        .where(gte(drops.droppedAt, clock.now() - 86_400_000)),
    ),
    unwrapped(db.select({ runs: count() }).from(runs).where(eq(runs.status, "PENDING_VERSION"))),
    unwrapped(
      db.select().from(stuckChats).where(isNotNull(stuckChats.since)).orderBy(stuckChats.since).limit(MAX_STUCK_CHATS),
    ),
  ]);
  return {
    schemaVersion: schema?.version ?? 0,
    dropped: dropped ?? null,
    parkedRuns: parked?.runs ?? 0,
    stuckChats: stuck.map(({ id }) => id),
  };
}
