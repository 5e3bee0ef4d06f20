import { integer, real, sqliteTable, text } from "drizzle-orm/sqlite-core";
import init from "../../migrations/traces/0001_init.sql";
import stuck from "../../migrations/traces/0002_stuck_chats.sql";
import wakeList from "../../migrations/traces/0003_wakes.sql";
import chatTitles from "../../migrations/traces/0004_chat_titles.sql";
import type { Attributes, SpanStatus } from "../engine/journal.ts";
import type { Json } from "../engine/json.ts";
import type { Address } from "../platform/context.ts";
import type { Migrations } from "../platform/migrations.ts";

export const traceMigrations: Migrations = {
  "traces/0001_init": init,
  "traces/0002_stuck_chats": stuck,
  "traces/0003_wakes": wakeList,
  "traces/0004_chat_titles": chatTitles,
};

/** A row is replaced only by a higher revision, so a batch that arrives twice or late changes nothing. */
const revised = () => ({ id: text("id").notNull(), revision: integer("revision").notNull() });
/** `TraceContext` says what `source` and `path` are. */
const sourced = () => ({ ...revised(), source: text("source").notNull() });
const placed = () => ({ ...sourced(), path: text("path").notNull() });
const about = () => ({ runId: text("run_id"), chatId: text("chat_id"), turnId: text("turn_id") });
const madeBy = () => ({ task: text("task"), agent: text("agent") });
const tagList = () => text("tags", { mode: "json" }).$type<string[]>().notNull();

export const runs = sqliteTable("stint_runs", {
  ...placed(),
  task: text("task").notNull(),
  version: integer("version").notNull(),
  agent: text("agent"),
  owner: text("owner"),
  tags: tagList(),
  status: text("status").notNull(),
  parentRunId: text("parent_run_id"),
  chatId: text("chat_id"),
  scheduleId: text("schedule_id"),
  evalId: text("eval_id"),
  deployment: text("deployment"),
  error: text("error", { mode: "json" }).$type<{ name: string; message: string }>(),
  createdAt: integer("created_at").notNull(),
  startedAt: integer("started_at"),
  finishedAt: integer("finished_at"),
  dueAt: integer("due_at"),
});

export const tags = sqliteTable("stint_tags", {
  ...sourced(),
  tag: text("tag").notNull(),
  runId: text("run_id").notNull(),
  createdAt: integer("created_at").notNull(),
});

export const chats = sqliteTable("stint_chats", {
  ...sourced(),
  agent: text("agent").notNull(),
  owner: text("owner"),
  title: text("title"),
  tags: tagList(),
  metadata: text("metadata", { mode: "json" }).$type<Record<string, Json>>().notNull(),
  status: text("status").notNull(),
  createdAt: integer("created_at").notNull(),
  updatedAt: integer("updated_at").notNull(),
  expiresAt: integer("expires_at"),
  dueAt: integer("due_at"),
});

/** An index of every tag that a chat has had. Its own row says which it has now. */
export const chatTags = sqliteTable("stint_chat_tags", {
  ...sourced(),
  tag: text("tag").notNull(),
  chatId: text("chat_id").notNull(),
  createdAt: integer("created_at").notNull(),
});

export const approvals = sqliteTable("stint_approvals", {
  ...sourced(),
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
  /** Order of arrival. */
  ordinal: integer("ordinal").primaryKey(),
  ...placed(),
  position: integer("position").notNull(),
  traceId: text("trace_id").notNull(),
  parentId: text("parent_id"),
  ...about(),
  ...madeBy(),
  kind: text("kind").notNull(),
  status: text("status").$type<SpanStatus>().notNull(),
  startedAt: integer("started_at").notNull(),
  endedAt: integer("ended_at"),
  size: integer("size").notNull(),
  name: text("name").notNull(),
  /** A log line's text in lower case, since SQLite can fold only ASCII. */
  search: text("search"),
  attributes: text("attributes", { mode: "json" }).$type<Attributes>().notNull(),
});

export const turns = sqliteTable("stint_turns", {
  ...placed(),
  chatId: text("chat_id").notNull(),
  agent: text("agent").notNull(),
  owner: text("owner"),
  tags: tagList(),
  deployment: text("deployment"),
  status: text("status").$type<SpanStatus>().notNull(),
  errorName: text("error_name"),
  startedAt: integer("started_at").notNull(),
  endedAt: integer("ended_at"),
});

/** The figures of each `llm` span, apart from its content, so that a sum reads little. */
export const modelCalls = sqliteTable("stint_model_calls", {
  ...placed(),
  ...about(),
  ...madeBy(),
  owner: text("owner"),
  tags: tagList(),
  deployment: text("deployment"),
  evalId: text("eval_id"),
  operation: text("operation"),
  provider: text("provider"),
  model: text("model").notNull(),
  prompt: text("prompt"),
  promptVersion: integer("prompt_version"),
  status: text("status").$type<SpanStatus>().notNull(),
  finishReason: text("finish_reason"),
  inputTokens: integer("input_tokens"),
  cachedInputTokens: integer("cached_input_tokens"),
  cacheWriteTokens: integer("cache_write_tokens"),
  outputTokens: integer("output_tokens"),
  reasoningTokens: integer("reasoning_tokens"),
  cost: real("cost"),
  firstChunkMs: integer("first_chunk_ms"),
  startedAt: integer("started_at").notNull(),
  endedAt: integer("ended_at").notNull(),
});

/** Its place is that of the run or turn that was scored, so it goes when that is erased. */
export const scores = sqliteTable("stint_scores", {
  ...placed(),
  ...about(),
  ...madeBy(),
  owner: text("owner"),
  tags: tagList(),
  evalId: text("eval_id"),
  origin: text("origin", { enum: ["live", "feedback", "eval"] }).notNull(),
  scorer: text("scorer").notNull(),
  /** From 0 to 1. Null if the scorer threw, or the feedback was taken back. */
  value: real("value"),
  reason: text("reason"),
  error: text("error"),
  actor: text("actor"),
  createdAt: integer("created_at").notNull(),
});

/** Each time that a run or a turn failed. */
export const failures = sqliteTable("stint_failures", {
  ...placed(),
  fingerprint: text("fingerprint").notNull(),
  ...about(),
  deployment: text("deployment"),
  message: text("message"),
  /** Kept, so that a batch whose answer was lost still raises its alert. */
  novelty: text("novelty").$type<"new" | "returned">(),
  failedAt: integer("failed_at").notNull(),
});

export const ERROR_STATUSES = ["open", "resolved", "ignored"] as const;

/** Failures by fingerprint. It holds no message, which must go when its chat or run is erased. */
export const errors = sqliteTable("stint_errors", {
  fingerprint: text("fingerprint").notNull(),
  ...madeBy(),
  name: text("name").notNull(),
  status: text("status", { enum: ERROR_STATUSES }).notNull(),
  count: integer("count").notNull(),
  firstSeenAt: integer("first_seen_at").notNull(),
  lastSeenAt: integer("last_seen_at").notNull(),
  statusAt: integer("status_at"),
});

export const drops = sqliteTable("stint_drops", {
  ...revised(),
  content: integer("content").notNull(),
  spans: integer("spans").notNull(),
  exports: integer("exports").notNull(),
  droppedAt: integer("dropped_at").notNull(),
});

/** Chats whose agent's storage is not taking their changes, by chat id. `since` is null once it has caught up. */
export const stuckChats = sqliteTable("stint_stuck_chats", { ...sourced(), since: integer("since") });

/** Objects for the cron trigger to wake, beside the runs and chats whose own rows show them as due. */
export const wakes = sqliteTable("stint_wakes", {
  address: text("address").$type<Address>().notNull(),
  id: text("id").notNull(),
  dueAt: integer("due_at").notNull(),
});

/** Tombstones. A row from one of these sources is turned away. */
export const erased = sqliteTable("stint_erased", {
  source: text("source").notNull(),
  erasedAt: integer("erased_at").notNull(),
});

/** Those whose rows are written by revision. */
export const tables = { runs, tags, chats, chatTags, approvals, spans, turns, modelCalls, scores, drops, stuckChats };

export type TableName = keyof typeof tables;
export type Row<Name extends TableName> = Omit<(typeof tables)[Name]["$inferSelect"], "ordinal">;
