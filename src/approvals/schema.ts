import { integer, sqliteTable, text } from "drizzle-orm/sqlite-core";
import init from "../../migrations/approvals/0001_init.sql";
import type { Migrations } from "../platform/migrations.ts";
import { bytes } from "../platform/schema.ts";

export const approvalMigrations: Migrations = { "approvals/0001_init": init };

export const APPROVAL_STATUSES = ["pending", "approved", "denied", "expired", "superseded"] as const;

export const approvals = sqliteTable("approvals", {
  id: text("id").primaryKey(),
  parentSpanId: text("parent_span_id").notNull(),
  /** In a chat, the tool call's id. In a run, the key of the journal entry that waits. */
  callId: text("call_id").notNull(),
  toolName: text("tool_name").notNull(),
  approver: text("approver", { enum: ["participant", "operator", "function"] }).notNull(),
  status: text("status", { enum: APPROVAL_STATUSES }).notNull(),
  requestedAt: integer("requested_at").notNull(),
  expiresAt: integer("expires_at"),
  resolvedAt: integer("resolved_at"),
  actor: text("actor"),
  reason: text("reason"),
  input: bytes("input").notNull(),
});
