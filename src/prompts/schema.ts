import { integer, real, sqliteTable, text, uniqueIndex } from "drizzle-orm/sqlite-core";
import type { Body } from "./body.ts";

export const SOURCES = ["code", "override"] as const;
export const ACTIONS = ["deployed", "overridden", "reapplied", "rolled_back", "removed"] as const;

/** A version never changes. It is found by its hash, so the same prompt never gets a second number. */
export const versions = sqliteTable(
  "versions",
  {
    version: integer().primaryKey(),
    hash: text().notNull(),
    source: text({ enum: SOURCES }).notNull(),
    createdAt: integer("created_at").notNull(),
    body: text({ mode: "json" }).$type<Body>().notNull(),
  },
  (t) => [uniqueIndex("versions_hash").on(t.hash)],
);

export const changes = sqliteTable("changes", {
  number: integer().primaryKey(),
  action: text({ enum: ACTIONS }).notNull(),
  version: integer().notNull(),
  percentage: real(),
  actor: text(),
  reason: text(),
  deployment: text(),
  createdAt: integer("created_at").notNull(),
});

export type Version = typeof versions.$inferSelect;
export type Change = typeof changes.$inferSelect;
