import { z } from "@hono/zod-openapi";
import { iso } from "../platform/clock.ts";
import { anyJson } from "../platform/http.ts";
import { listQuery } from "../traces/resources.ts";
import type { Approval } from "./approvals.ts";
import type { Chat } from "./chat.ts";
import { identifier, reasonText } from "./requests.ts";
import { APPROVAL_STATUSES } from "./schema.ts";
import { CHAT_STATUSES } from "./state.ts";

export const approvalResource = z
  .object({
    id: z.string(),
    chatId: z.string(),
    toolName: z.string(),
    input: anyJson,
    status: z.enum(APPROVAL_STATUSES),
    actor: z.string().nullable(),
    reason: z.string().nullable(),
    requestedAt: z.string(),
    expiresAt: z.string().nullable(),
    resolvedAt: z.string().nullable(),
  })
  .openapi("Approval");

const chatFields = z.object({
  id: z.string(),
  agent: z.string(),
  owner: z.string().nullable(),
  status: z.enum(CHAT_STATUSES),
  createdAt: z.string(),
});

export const chatSummary = chatFields.extend({ updatedAt: z.string() });

export const chatResource = chatFields
  .extend({
    title: z.string().nullable(),
    expiresAt: z.string().nullable(),
    pendingApprovals: z.array(approvalResource),
  })
  .openapi("Chat");

export type ApprovalResource = z.infer<typeof approvalResource>;
export type ChatSummary = z.infer<typeof chatSummary>;
export type ChatResource = z.infer<typeof chatResource>;

export const createChatBody = z.strictObject({
  id: identifier.optional(),
  agent: z.string(),
  owner: z.string().min(1).max(256).optional(),
});

export const answerBody = z.strictObject({
  approved: z.boolean(),
  reason: reasonText.optional(),
  actor: z.string().max(256).optional(),
});

export const chatListQuery = listQuery.extend({
  owner: z.string().max(256).optional(),
  agent: z.string().max(256).optional(),
});

export const approvalListQuery = listQuery.extend({
  status: z.preprocess((text) => String(text).trim().toLowerCase(), z.enum(APPROVAL_STATUSES)).default("pending"),
  chatId: identifier.optional(),
});

export function toApprovalResource(chatId: string, approval: Approval): ApprovalResource {
  const { id, toolName, input, status, actor, reason, requestedAt, expiresAt, resolvedAt } = approval;
  const times = { requestedAt: iso(requestedAt), expiresAt: iso(expiresAt), resolvedAt: iso(resolvedAt) };
  return { id, chatId, toolName, input, status, actor, reason, ...times };
}

export function toChatResource({ state, status, turn }: Chat): ChatResource {
  const { id, agent, owner, createdAt } = state;
  const pendingApprovals = turn?.questions.pending.map((approval) => toApprovalResource(id, approval)) ?? [];
  return { id, agent, owner, title: null, status, pendingApprovals, createdAt: iso(createdAt), expiresAt: null };
}
