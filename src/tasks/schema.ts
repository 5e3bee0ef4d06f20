import { integer, sqliteTable, text } from "drizzle-orm/sqlite-core";
import init from "../../migrations/run/0001_init.sql";
import type { Migrations } from "../platform/migrations.ts";
import { bytes } from "../platform/schema.ts";

export const runMigrations: Migrations = { "run/0001_init": init };

/** The subtasks that are erased with the run. */
export const children = sqliteTable("children", { id: text("id").primaryKey() });

export const feed = sqliteTable("feed", {
  position: integer("position").primaryKey(),
  /** Bytes in this row and all before it. */
  total: integer("total").notNull(),
  body: bytes("body").notNull(),
});
