import { integer, real, sqliteTable, text } from "drizzle-orm/sqlite-core";
import init from "../../migrations/prompts/0001_init.sql";
import type { Migrations } from "../platform/migrations.ts";
import type { Body } from "./body.ts";

export const promptMigrations: Migrations = { "prompts/0001_init": init };

export const SOURCES = ["code", "override"] as const;
export const ACTIONS = ["deployed", "overridden", "reapplied", "rolled_back", "removed"] as const;

/** A version never changes. It is found by its hash, so the same prompt never gets a second number. */
export const versions = sqliteTable("versions", {
  version: integer("version").primaryKey(),
  hash: text("hash").notNull(),
  source: text("source", { enum: SOURCES }).notNull(),
  createdAt: integer("created_at").notNull(),
  body: text("body", { mode: "json" }).$type<Body>().notNull(),
});

export const changes = sqliteTable("changes", {
  number: integer("number").primaryKey(),
  action: text("action", { enum: ACTIONS }).notNull(),
  version: integer("version").notNull(),
  percentage: real("percentage"),
  actor: text("actor"),
  reason: text("reason"),
  deployment: text("deployment"),
  createdAt: integer("created_at").notNull(),
});

export type Version = typeof versions.$inferSelect;
export type Change = typeof changes.$inferSelect;
