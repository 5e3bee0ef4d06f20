import { integer, sqliteTable, text } from "drizzle-orm/sqlite-core";
import { bytes } from "../platform/schema.ts";

export const messages = sqliteTable("messages", {
  position: integer().primaryKey(),
  id: text().notNull().unique(),
  role: text().notNull(),
  format: integer().notNull(),
  size: integer().notNull(),
  body: bytes().notNull(),
});

export const inbox = sqliteTable("inbox", {
  position: integer().primaryKey(),
  id: text().notNull(),
  replyId: text("reply_id"),
  size: integer().notNull(),
  body: bytes().notNull(),
});
