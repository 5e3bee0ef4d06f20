import { integer, sqliteTable, text } from "drizzle-orm/sqlite-core";
import init from "../../migrations/scheduler/0001_init.sql";
import revisions from "../../migrations/scheduler/0002_revisions.sql";
import options from "../../migrations/scheduler/0003_options.sql";
import type { Migrations } from "../platform/migrations.ts";
import type { TriggerOptions } from "../tasks/options.ts";

export const schedulerMigrations: Migrations = {
  "scheduler/0001_init": init,
  "scheduler/0002_revisions": revisions,
  "scheduler/0003_options": options,
};

export const schedules = sqliteTable("schedules", {
  id: text("id").primaryKey(),
  task: text("task").notNull(),
  pattern: text("cron").notNull(),
  timezone: text("timezone").notNull(),
  /** In the code, rather than created at run time. */
  declared: integer("declared", { mode: "boolean" }).notNull(),
  active: integer("active", { mode: "boolean" }).notNull(),
  deduplicationKey: text("deduplication_key"),
  externalId: text("external_id"),
  options: text("options", { mode: "json" }).$type<TriggerOptions>().notNull(),
  overlap: text("overlap", { enum: ["allow", "skip"] }).notNull(),
  jitterMs: integer("jitter_ms").notNull(),
  origin: text("origin"),
  createdAt: integer("created_at").notNull(),
  /** Null while paused. */
  nextAt: integer("next_at"),
  lastAt: integer("last_at"),
  /** Of "run now". It is kept apart, since the next run's `lastTimestamp` is the schedule's own last time. */
  lastExtraAt: integer("last_extra_at"),
  /** Counts changes to its settings. A pause is not one. */
  revision: integer("revision").notNull(),
  /** Under `overlap: "skip"`, the run that has yet to end. */
  busyWith: text("busy_with"),
});

export type Schedule = typeof schedules.$inferSelect;
