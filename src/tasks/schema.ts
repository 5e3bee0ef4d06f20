import { integer, sqliteTable } from "drizzle-orm/sqlite-core";
import { bytes } from "../platform/schema.ts";

export const feed = sqliteTable("feed", {
  position: integer().primaryKey(),
  /** Bytes in this row and all before it. */
  total: integer().notNull(),
  body: bytes().notNull(),
});
