import { integer, sqliteTable, text } from "drizzle-orm/sqlite-core";
import init from "../../migrations/traces/0001_init.sql";
import type { Attributes } from "../engine/journal.ts";
import type { Json } from "../engine/json.ts";
import type { SpanStatus } from "../engine/ledger.ts";
import type { Migrations } from "../platform/migrations.ts";

export const traceMigrations: Migrations = { "traces/0001_init": init };

/** A row is replaced only by a higher revision, so a batch that arrives twice or late changes nothing. */
const projected = { id: text("id").notNull(), revision: integer("revision").notNull() };

export const runs = sqliteTable("stint_runs", {
  ...projected,
  task: text("task").notNull(),
  version: integer("version").notNull(),
  tags: text("tags", { mode: "json" }).$type<string[]>().notNull(),
  status: text("status").notNull(),
  parentRunId: text("parent_run_id"),
  chatId: text("chat_id"),
  scheduleId: text("schedule_id"),
  deployment: text("deployment"),
  error: text("error", { mode: "json" }).$type<{ name: string; message: string }>(),
  createdAt: integer("created_at").notNull(),
  startedAt: integer("started_at"),
  finishedAt: integer("finished_at"),
  dueAt: integer("due_at"),
});

export const tags = sqliteTable("stint_tags", {
  ...projected,
  tag: text("tag").notNull(),
  runId: text("run_id").notNull(),
});

export const chats = sqliteTable("stint_chats", {
  ...projected,
  agent: text("agent").notNull(),
  owner: text("owner"),
  title: text("title"),
  tags: text("tags", { mode: "json" }).$type<string[]>().notNull(),
  metadata: text("metadata", { mode: "json" }).$type<Record<string, Json>>().notNull(),
  status: text("status").notNull(),
  createdAt: integer("created_at").notNull(),
  updatedAt: integer("updated_at").notNull(),
  expiresAt: integer("expires_at"),
  dueAt: integer("due_at"),
});

/** An index of every tag that a chat has had. Its own row says which it has now. */
export const chatTags = sqliteTable("stint_chat_tags", {
  ...projected,
  tag: text("tag").notNull(),
  chatId: text("chat_id").notNull(),
});

export const approvals = sqliteTable("stint_approvals", {
  ...projected,
  chatId: text("chat_id"),
  runId: text("run_id"),
  toolName: text("tool_name").notNull(),
  input: text("input", { mode: "json" }).$type<Json>(),
  status: text("status").notNull(),
  actor: text("actor"),
  reason: text("reason"),
  createdAt: integer("created_at").notNull(),
  expiresAt: integer("expires_at"),
  resolvedAt: integer("resolved_at"),
});

export const spans = sqliteTable("stint_spans", {
  /** Order of arrival. It breaks ties, which are common: production's clock stands still between I/O. */
  ordinal: integer("ordinal").primaryKey(),
  ...projected,
  /** The chat or run that it belongs to, after those above it. A prefix selects a whole tree. */
  path: text("path").notNull(),
  parentId: text("parent_id"),
  kind: text("kind").notNull(),
  name: text("name").notNull(),
  status: text("status").$type<SpanStatus>().notNull(),
  startedAt: integer("started_at").notNull(),
  endedAt: integer("ended_at"),
  size: integer("size").notNull(),
  attributes: text("attributes", { mode: "json" }).$type<Attributes>().notNull(),
});

export const tables = { runs, tags, chats, chatTags, approvals, spans };

export type TableName = keyof typeof tables;
export type Row<Name extends TableName> = Omit<(typeof tables)[Name]["$inferSelect"], "ordinal" | "size">;
export type RowEvent = { [Name in TableName]: { table: Name; row: Row<Name> } }[TableName];
/** Removes a run's or a chat's own rows. Its subtasks remove theirs. */
export type EraseEvent = { table: "erased"; row: { path: string } & ({ runId: string } | { chatId: string }) };
export type TraceEvent = RowEvent | EraseEvent;
