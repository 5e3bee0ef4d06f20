import { integer, sqliteTable, text } from "drizzle-orm/sqlite-core";
import { bytes } from "../platform/schema.ts";
import type { Terms } from "./terms.ts";

export const APPROVAL_STATUSES = ["pending", "approved", "denied", "expired", "superseded"] as const;

export const approvals = sqliteTable("approvals", {
  id: text().primaryKey(),
  parentSpanId: text("parent_span_id").notNull(),
  /** In a chat, the tool call's id. In a run, the key of the journal entry that waits. */
  callId: text("call_id").notNull(),
  toolName: text("tool_name").notNull(),
  approver: text({ enum: ["participant", "operator", "function", "rule"] }).notNull(),
  /** Null for one that 0.1.0 asked. */
  terms: text({ mode: "json" }).$type<Terms>(),
  status: text({ enum: APPROVAL_STATUSES }).notNull(),
  requestedAt: integer("requested_at").notNull(),
  expiresAt: integer("expires_at"),
  resolvedAt: integer("resolved_at"),
  actor: text(),
  reason: text(),
  input: bytes().notNull(),
});
