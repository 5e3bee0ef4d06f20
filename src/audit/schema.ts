import { integer, sqliteTable, text } from "drizzle-orm/sqlite-core";
import init from "../../migrations/audit/0001_init.sql";
import type { Migrations } from "../platform/migrations.ts";
import { ROLES } from "../platform/roles.ts";

export const auditMigrations: Migrations = { "audit/0001_init": init };

export const OUTCOMES = ["done", "refused", "unknown"] as const;

export type Details = Record<string, string | number | boolean | null>;

export const entries = sqliteTable("audit", {
  position: integer("position").primaryKey(),
  id: text("id").notNull().unique(),
  at: integer("at").notNull(),
  actor: text("actor").notNull(),
  role: text("role", { enum: ROLES }).notNull(),
  keyId: text("key_id"),
  action: text("action").notNull(),
  target: text("target"),
  details: text("details", { mode: "json" }).$type<Details>().notNull(),
  outcome: text("outcome", { enum: OUTCOMES }).notNull(),
  error: text("error"),
});

export type Entry = Omit<typeof entries.$inferSelect, "position">;
