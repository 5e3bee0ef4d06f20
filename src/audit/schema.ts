import { sql } from "drizzle-orm";
import { index, integer, sqliteTable, text } from "drizzle-orm/sqlite-core";
import { ROLES } from "../platform/roles.ts";

export const OUTCOMES = ["done", "refused", "unknown"] as const;

/** A manager has no role in the team, only the `approve` scope. */
export const AUDITED_ROLES = [...ROLES, "manager"] as const;

export type Details = Record<string, string | number | boolean | null>;

export const entries = sqliteTable(
  "audit",
  {
    position: integer().primaryKey(),
    id: text().notNull().unique(),
    at: integer().notNull(),
    actor: text().notNull(),
    role: text({ enum: AUDITED_ROLES }).notNull(),
    keyId: text("key_id"),
    action: text().notNull(),
    target: text(),
    details: text({ mode: "json" }).$type<Details>().notNull(),
    outcome: text({ enum: OUTCOMES }).notNull(),
    error: text(),
  },
  (t) => [
    index("audit_by_time").on(t.at),
    index("audit_by_actor").on(sql`actor COLLATE NOCASE`),
    index("audit_by_action").on(t.action),
    index("audit_by_target").on(t.target),
  ],
);

export type Entry = Omit<typeof entries.$inferSelect, "position">;
