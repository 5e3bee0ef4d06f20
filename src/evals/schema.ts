import { integer, real, sqliteTable, text } from "drizzle-orm/sqlite-core";
import type { Case } from "./cases.ts";
import type { EvalStatus, TrialDetail } from "./resources.ts";
import type { Scores } from "./statistics.ts";

// The catalog's.

/** A dataset's cases are one record, since they are only ever read together. */
export const datasets = sqliteTable("datasets", {
  id: text().primaryKey(),
  cases: integer().notNull(),
  bytes: integer().notNull(),
  updatedAt: integer("updated_at").notNull(),
});

export const evals = sqliteTable("evals", {
  number: integer().primaryKey(),
  id: text().notNull(),
  name: text().notNull(),
  status: text().$type<EvalStatus>().notNull(),
});

// A report's.

export const cases = sqliteTable("cases", {
  position: integer().primaryKey(),
  id: text().notNull(),
  /** Its means in the baseline, if that had it. */
  baseline: text({ mode: "json" }).$type<Scores>(),
  body: text({ mode: "json" }).$type<Case>().notNull(),
});

/** One for each trial. A case's trials are numbered together. */
export const results = sqliteTable("results", {
  number: integer().primaryKey(),
  /** Where the trial stands in the traces. */
  path: text(),
  failed: integer({ mode: "boolean" }).notNull(),
  durationMs: integer("duration_ms"),
  cost: real(),
  scores: text({ mode: "json" }).$type<Scores>().notNull(),
  detail: text({ mode: "json" }).$type<TrialDetail>().notNull(),
});
