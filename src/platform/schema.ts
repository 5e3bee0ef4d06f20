import { customType, integer, sqliteTable, text } from "drizzle-orm/sqlite-core";
import type { Entry } from "../engine/journal.ts";

export const bytes = customType<{ data: Uint8Array; driverData: ArrayBuffer }>({
  dataType: () => "blob",
  fromDriver: (buffer) => new Uint8Array(buffer),
});

export const records = sqliteTable("records", {
  name: text("name").primaryKey(),
  body: bytes("body").notNull(),
});

export const pieces = sqliteTable("pieces", {
  ref: text("ref").notNull(),
  position: integer("position").notNull(),
  bytes: bytes("bytes").notNull(),
});

export const outbox = sqliteTable("outbox", {
  lane: text("lane").notNull(),
  position: integer("position").notNull(),
  size: integer("size").notNull(),
  dueAt: integer("due_at").notNull(),
  tries: integer("tries").notNull(),
  body: bytes("body").notNull(),
  value: bytes("value"),
});

export const entries = sqliteTable("entries", {
  key: text("key").primaryKey(),
  kind: text("kind").$type<Entry["kind"]>().notNull(),
  name: text("name").notNull(),
  state: text("state").$type<Entry["state"]>().notNull(),
  attempts: integer("attempts").notNull(),
  failures: integer("failures").notNull(),
  startedAt: integer("started_at").notNull(),
  wakeAt: integer("wake_at"),
  seq: integer("seq"),
  ref: text("ref"),
  within: text("within"),
  position: integer("position").notNull(),
  size: integer("size").notNull(),
  value: bytes("value"),
});
