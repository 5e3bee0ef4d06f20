import { integer, sqliteTable, text } from "drizzle-orm/sqlite-core";
import init from "../../migrations/alerts/0001_init.sql";
import revisions from "../../migrations/alerts/0002_revisions.sql";
import type { Migrations } from "../platform/migrations.ts";
import type { Incident } from "../traces/incidents.ts";

export const alertMigrations: Migrations = { "alerts/0001_init": init, "alerts/0002_revisions": revisions };

export interface Filter {
  events: Incident["type"][];
  tasks: string[];
  agents: string[];
  tags: string[];
}

export interface WebhookChannel {
  type: "webhook";
  url: string;
  secret: string;
  /** The secret before a rotation, which signs too for a while. */
  retiring?: { secret: string; until: number };
}

export interface SlackChannel {
  type: "slack";
  url: string;
}

export interface EmailChannel {
  type: "email";
  from: string;
  to: string[];
}

/** How a destination is reached. It holds the secrets, and is stored nowhere else. */
export type Channel = WebhookChannel | SlackChannel | EmailChannel;

export const destinations = sqliteTable("destinations", {
  id: text("id").primaryKey(),
  name: text("name").notNull(),
  enabled: integer("enabled", { mode: "boolean" }).notNull(),
  filter: text("filter", { mode: "json" }).$type<Filter>().notNull(),
  channel: text("channel", { mode: "json" }).$type<Channel>().notNull(),
  createdAt: integer("created_at").notNull(),
  /** Counts changes to its name, address and filter. */
  revision: integer("revision").notNull(),
  /** When it was last given another address. Earlier errors say nothing of this one. */
  movedAt: integer("moved_at"),
  /** Whether it is disabled because its address answered 410. */
  gone: integer("gone", { mode: "boolean" }).notNull(),
});

export type Destination = typeof destinations.$inferSelect;

export const muted = sqliteTable("muted", { fingerprint: text("fingerprint").primaryKey() });

/** The digests of recent incidents' ids, oldest first. */
export const seen = sqliteTable("seen", {
  position: integer("position").primaryKey(),
  key: text("key").notNull().unique(),
  at: integer("at").notNull(),
});

/** Incidents that have yet to be handed to their destinations. `at` is when each arrived. */
export const unsorted = sqliteTable("unsorted", {
  position: integer("position").primaryKey(),
  at: integer("at").notNull(),
  incident: text("incident", { mode: "json" }).$type<Incident>().notNull(),
});
