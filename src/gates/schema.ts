import { integer, real, sqliteTable, text } from "drizzle-orm/sqlite-core";
import init from "../../migrations/gate/0001_init.sql";
import type { Migrations } from "../platform/migrations.ts";

export const limitMigrations: Migrations = { "gate/0001_init": init };

/** A run that holds a slot, or waits for one. */
export const tickets = sqliteTable("tickets", {
  runId: text("run_id").primaryKey(),
  ticket: integer("ticket").notNull(),
  key: text("key").notNull(),
  /** Its priority, raised above all others if it is resuming. */
  rank: real("rank").notNull(),
  arrival: real("arrival").notNull(),
  /** When the slot was granted, or last confirmed. */
  grantedAt: integer("granted_at"),
});

/** The runs of one concurrency key. */
export const lines = sqliteTable("lines", {
  key: text("key").primaryKey(),
  waiting: integer("waiting").notNull(),
  held: integer("held").notNull(),
  /** Among lines of one rank, the lowest goes next, and then goes to the back. */
  turn: integer("turn").notNull(),
  /** That of its first waiting run. Null if it has none, or is at its limit. */
  rank: real("rank"),
});

/** The latest starts, as many as the rate limit allows in a period. */
export const starts = sqliteTable("starts", {
  position: integer("position").primaryKey(),
  at: integer("at").notNull(),
});
