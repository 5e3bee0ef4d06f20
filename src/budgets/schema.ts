import { index, integer, primaryKey, sqliteTable, text } from "drizzle-orm/sqlite-core";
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
