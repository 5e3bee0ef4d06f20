import { index, integer, primaryKey, sqliteTable, text } from "drizzle-orm/sqlite-core";
import type { Watcher } from "../platform/context.ts";
import type { Claim } from "./claim.ts";

/** What a tenant, subject or run was charged in a quarter of an hour, so that any period in any time zone adds up. */
export const charges = sqliteTable(
  "charges",
  {
    scope: text().notNull(),
    at: integer().notNull(),
    /** Billionths of a dollar. */
    amount: integer().notNull(),
  },
  (t) => [primaryKey({ columns: [t.scope, t.at] }), index("charges_at").on(t.at)],
);

/** The worst case of a call in progress. */
export const reservations = sqliteTable("reservations", {
  id: text().primaryKey(),
  at: integer().notNull(),
  claim: text({ mode: "json" }).$type<Claim>().notNull(),
});

/** In a model's limiter: a call that waits for its turn, or has had it within the last minute. */
export const turns = sqliteTable(
  "turns",
  {
    place: text().primaryKey(),
    line: text().notNull(),
    round: integer().notNull(),
    askedAt: integer("asked_at").notNull(),
    tokens: integer().notNull(),
    step: text({ mode: "json" }).$type<Watcher>(),
    givenAt: integer("given_at"),
    used: integer({ mode: "boolean" }).notNull(),
  },
  (t) => [index("turns_next").on(t.givenAt, t.round, t.askedAt), index("turns_line").on(t.line, t.round)],
);
