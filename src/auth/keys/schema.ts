import { integer, sqliteTable, text } from "drizzle-orm/sqlite-core";
import init from "../../../migrations/keys/0001_init.sql";
import type { Migrations } from "../../platform/migrations.ts";
import { ROLES } from "../../platform/roles.ts";

export const keyMigrations: Migrations = { "keys/0001_init": init };

export const keys = sqliteTable("keys", {
  position: integer("position").primaryKey(),
  id: text("id").notNull().unique(),
  name: text("name").notNull(),
  role: text("role", { enum: ROLES }).notNull(),
  hash: text("hash").notNull(),
  hint: text("hint").notNull(),
  createdBy: text("created_by"),
  createdAt: integer("created_at").notNull(),
  expiresAt: integer("expires_at"),
  revokedAt: integer("revoked_at"),
});

export type Key = typeof keys.$inferSelect;
export type NewKey = Omit<Key, "position" | "revokedAt">;

/** Who a session is for is in its cookie. A row says only that it has not ended, and which link it used up. */
export const sessions = sqliteTable("sessions", {
  position: integer("position").primaryKey(),
  id: text("id").notNull().unique(),
  holder: text("holder").notNull(),
  link: text("link").unique(),
  ended: integer("ended", { mode: "boolean" }).notNull(),
  keptUntil: integer("kept_until").notNull(),
});
