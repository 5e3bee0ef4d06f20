import { sql } from "drizzle-orm";
import { index, integer, primaryKey, real, sqliteTable, text } from "drizzle-orm/sqlite-core";
import type { SpanStatus } from "../engine/journal.ts";

// These tables are in the trace store, where retention and deletions leave them alone.

export const HOUR_MS = 3_600_000;

/** A key cannot hold null, so empty text stands for none. */
const dimensions = () => ({
  tenant: text().notNull(),
  agent: text().notNull(),
  task: text().notNull(),
  model: text().notNull(),
  eval: integer().notNull(),
});

const figures = () => ({
  calls: integer().notNull(),
  failedCalls: integer("failed_calls").notNull(),
  unpricedCalls: integer("unpriced_calls").notNull(),
  inputTokens: integer("input_tokens").notNull(),
  cachedInputTokens: integer("cached_input_tokens").notNull(),
  cacheWriteTokens: integer("cache_write_tokens").notNull(),
  outputTokens: integer("output_tokens").notNull(),
  reasoningTokens: integer("reasoning_tokens").notNull(),
  cost: real().notNull(),
});

export type Figure = keyof ReturnType<typeof figures>;
export const FIGURES = Object.keys(figures()) as Figure[];

/** One row for each attempt. A tenant's rows lie together, in order of time. */
export const bookings = sqliteTable(
  "stint_usage",
  {
    ...dimensions(),
    /** When the attempt began. */
    time: integer().notNull(),
    /** Its span's. */
    id: text().notNull(),
    subject: text(),
    status: text().$type<SpanStatus>().notNull(),
    ...figures(),
  },
  (t) => [
    primaryKey({ columns: [t.tenant, t.time, t.id] }),
    index("stint_usage_subject").on(t.tenant, t.subject, t.time).where(sql`subject IS NOT NULL`),
  ],
);

/** The bookings' sums by the hour, without subjects. They change in the same transaction. */
export const hours = sqliteTable(
  "stint_usage_hours",
  { time: integer().notNull(), ...dimensions(), ...figures() },
  (t) => [primaryKey({ columns: [t.time, t.tenant, t.agent, t.task, t.model, t.eval] })],
);

/** Whose calls, if they began by that time, are booked with no subject. */
export const forgotten = sqliteTable("stint_usage_forgotten", {
  /** A hash, so that it does not hold the name itself. */
  whose: text().primaryKey(),
  time: integer().notNull(),
});
