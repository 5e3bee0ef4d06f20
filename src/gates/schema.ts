import { sql } from "drizzle-orm";
import { index, integer, real, sqliteTable, text } from "drizzle-orm/sqlite-core";

/** A run that holds a slot, or waits for one. */
export const tickets = sqliteTable(
  "tickets",
  {
    runId: text("run_id").primaryKey(),
    ticket: integer().notNull(),
    key: text().notNull(),
    /** Its priority, raised above all others if it is resuming. */
    rank: real().notNull(),
    arrival: real().notNull(),
    /** When the slot was granted, or last confirmed. */
    grantedAt: integer("granted_at"),
  },
  (t) => [
    index("tickets_waiting").on(t.key, sql`rank DESC`, t.arrival).where(sql`granted_at IS NULL`),
    index("tickets_granted").on(t.grantedAt).where(sql`granted_at IS NOT NULL`),
  ],
);

/** The runs of one concurrency key. */
export const lines = sqliteTable(
  "lines",
  {
    key: text().primaryKey(),
    waiting: integer().notNull(),
    held: integer().notNull(),
    /** Among lines of one rank, the lowest goes next, and then goes to the back. */
    turn: integer().notNull(),
    /** That of its first waiting run. Null if it has none, or is at its limit. */
    rank: real(),
  },
  (t) => [index("lines_next").on(sql`rank DESC`, t.turn).where(sql`rank IS NOT NULL`)],
);

/** The latest starts, as many as the rate limit allows in a period. */
export const starts = sqliteTable("starts", {
  position: integer().primaryKey(),
  at: integer().notNull(),
});
