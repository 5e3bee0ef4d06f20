import { integer, real, sqliteTable, text } from "drizzle-orm/sqlite-core";
import init from "../../migrations/evals/0001_init.sql";
import type { Migrations } from "../platform/migrations.ts";
import type { Case } from "./cases.ts";
import { EVAL_STATUSES, type TrialDetail } from "./resources.ts";
import type { Scores } from "./statistics.ts";

export const evalMigrations: Migrations = { "evals/0001_init": init };

// The catalog's.

/** A dataset's cases are one record, since they are only ever read together. */
export const datasets = sqliteTable("datasets", {
  id: text("id").primaryKey(),
  cases: integer("cases").notNull(),
  bytes: integer("bytes").notNull(),
  updatedAt: integer("updated_at").notNull(),
});

export const evals = sqliteTable("evals", {
  number: integer("number").primaryKey(),
  id: text("id").notNull(),
  name: text("name").notNull(),
  status: text("status", { enum: EVAL_STATUSES }).notNull(),
});

// A report's.

export const cases = sqliteTable("cases", {
  position: integer("position").primaryKey(),
  id: text("id").notNull(),
  /** Its means in the baseline, if that had it. */
  baseline: text("baseline", { mode: "json" }).$type<Scores>(),
  body: text("body", { mode: "json" }).$type<Case>().notNull(),
});

/** One for each trial. A case's trials are numbered together. */
export const results = sqliteTable("results", {
  number: integer("number").primaryKey(),
  /** Where the trial stands in the traces. */
  path: text("path"),
  failed: integer("failed", { mode: "boolean" }).notNull(),
  durationMs: integer("duration_ms"),
  cost: real("cost"),
  scores: text("scores", { mode: "json" }).$type<Scores>().notNull(),
  detail: text("detail", { mode: "json" }).$type<TrialDetail>().notNull(),
});
