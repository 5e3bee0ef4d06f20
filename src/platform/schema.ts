import { customType, integer, primaryKey, sqliteTable, text } from "drizzle-orm/sqlite-core";
import type { Entry } from "../engine/journal.ts";

export const bytes = customType<{ data: Uint8Array; driverData: ArrayBuffer }>({
  dataType: () => "blob",
  fromDriver: (buffer) => new Uint8Array(buffer),
});

export const records = sqliteTable("records", {
  name: text().primaryKey(),
  body: bytes().notNull(),
});

export const pieces = sqliteTable(
  "pieces",
  {
    ref: text().notNull(),
    position: integer().notNull(),
    bytes: bytes().notNull(),
  },
  (t) => [primaryKey({ columns: [t.ref, t.position] })],
);

export const outbox = sqliteTable(
  "outbox",
  {
    lane: text().notNull(),
    position: integer().notNull(),
    size: integer().notNull(),
    dueAt: integer("due_at").notNull(),
    tries: integer().notNull(),
    body: bytes().notNull(),
    value: bytes(),
  },
  (t) => [primaryKey({ columns: [t.lane, t.position] })],
);

export const entries = sqliteTable("entries", {
  key: text().primaryKey(),
  kind: text().$type<Entry["kind"]>().notNull(),
  name: text().notNull(),
  state: text().$type<Entry["state"]>().notNull(),
  attempts: integer().notNull(),
  failures: integer().notNull(),
  startedAt: integer("started_at").notNull(),
  wakeAt: integer("wake_at"),
  seq: integer(),
  ref: text(),
  within: text(),
  position: integer().notNull(),
  size: integer().notNull(),
  value: bytes(),
});
