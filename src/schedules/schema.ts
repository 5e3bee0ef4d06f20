import { integer, sqliteTable, text } from "drizzle-orm/sqlite-core";
import init from "../../migrations/scheduler/0001_init.sql";
import type { Migrations } from "../platform/migrations.ts";

export const schedulerMigrations: Migrations = { "scheduler/0001_init": init };

export const schedules = sqliteTable("schedules", {
  id: text("id").primaryKey(),
  task: text("task").notNull(),
  pattern: text("cron").notNull(),
  timezone: text("timezone").notNull(),
  nextAt: integer("next_at"),
  lastAt: integer("last_at"),
});
