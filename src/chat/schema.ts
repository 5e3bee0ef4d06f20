import { integer, sqliteTable, text } from "drizzle-orm/sqlite-core";
import init from "../../migrations/chat/0001_init.sql";
import type { Migrations } from "../platform/migrations.ts";
import { bytes } from "../platform/schema.ts";

export const chatMigrations: Migrations = { "chat/0001_init": init };

export const messages = sqliteTable("messages", {
  position: integer("position").primaryKey(),
  id: text("id").notNull(),
  role: text("role").notNull(),
  format: integer("format").notNull(),
  size: integer("size").notNull(),
  body: bytes("body").notNull(),
});

export const inbox = sqliteTable("inbox", {
  position: integer("position").primaryKey(),
  id: text("id").notNull(),
  replyId: text("reply_id"),
  size: integer("size").notNull(),
  body: bytes("body").notNull(),
});
