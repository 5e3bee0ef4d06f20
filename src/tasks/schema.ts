import { integer, sqliteTable } from "drizzle-orm/sqlite-core";
import init from "../../migrations/run/0001_init.sql";
import type { Migrations } from "../platform/migrations.ts";
import { bytes } from "../platform/schema.ts";

export const runMigrations: Migrations = { "run/0001_init": init };

export const feed = sqliteTable("feed", {
  position: integer("position").primaryKey(),
  /** Bytes in this row and all before it. */
  total: integer("total").notNull(),
  body: bytes("body").notNull(),
});
