import { integer, sqliteTable, text } from "drizzle-orm/sqlite-core";
import init from "../../migrations/chat/0001_init.sql";
import type { Migrations } from "../platform/migrations.ts";
import { bytes } from "../platform/schema.ts";

export const chatMigrations: Migrations = { "chat/0001_init": init };

export const APPROVAL_STATUSES = ["pending", "approved", "denied", "expired", "superseded"] as const;

export const messages = sqliteTable("messages", {
  position: integer("position").primaryKey(),
  id: text("id").notNull(),
  role: text("role").notNull(),
  format: integer("format").notNull(),
  size: integer("size").notNull(),
  body: bytes("body").notNull(),
});

export const inbox = sqliteTable("inbox", {
  position: integer("position").primaryKey(),
  id: text("id").notNull(),
  replyId: text("reply_id").notNull(),
  size: integer("size").notNull(),
  body: bytes("body").notNull(),
});

export const approvals = sqliteTable("approvals", {
  id: text("id").primaryKey(),
  messageId: text("message_id").notNull(),
  toolCallId: text("tool_call_id").notNull(),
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
