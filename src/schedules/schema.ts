import { sql } from "drizzle-orm";
import { index, integer, sqliteTable, text } from "drizzle-orm/sqlite-core";
import type { TriggerOptions } from "../tasks/options.ts";

export const schedules = sqliteTable(
  "schedules",
  {
    id: text().primaryKey(),
    task: text().notNull(),
    pattern: text("cron").notNull(),
    timezone: text().notNull(),
    /** In the code, rather than created at run time. */
    declared: integer({ mode: "boolean" }).notNull(),
    active: integer({ mode: "boolean" }).notNull(),
    deduplicationKey: text("deduplication_key"),
    externalId: text("external_id"),
    tenant: text(),
    options: text({ mode: "json" }).$type<TriggerOptions>().notNull(),
    overlap: text({ enum: ["allow", "skip"] }).notNull(),
    jitterMs: integer("jitter_ms").notNull(),
    origin: text(),
    createdAt: integer("created_at").notNull(),
    /** Null while paused. */
    nextAt: integer("next_at"),
    lastAt: integer("last_at"),
    /** Of "run now". It is kept apart, since the next run's `lastTimestamp` is the schedule's own last time. */
    lastExtraAt: integer("last_extra_at"),
    /** Counts changes to its settings. A pause is not one. */
    revision: integer().notNull().default(1),
    /** Under `overlap: "skip"`, the run that has yet to end. */
    busyWith: text("busy_with"),
  },
  (t) => [
    index("schedules_next").on(t.nextAt).where(sql`next_at IS NOT NULL`),
    index("schedules_declared").on(t.declared).where(sql`declared = 1`),
    index("schedules_external").on(t.externalId, t.id).where(sql`external_id IS NOT NULL`),
    index("schedules_tenant").on(t.tenant, t.id).where(sql`tenant IS NOT NULL`),
    index("schedules_padded_key")
      .on(t.task)
      .where(sql`deduplication_key <> trim(deduplication_key, char(9, 10, 13, 32))`),
  ],
);

export type Schedule = typeof schedules.$inferSelect;
