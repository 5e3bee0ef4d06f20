import { z } from "@hono/zod-openapi";
import { approvalResource } from "../approvals/resources.ts";
import { iso } from "../platform/clock.ts";
import { listQuery } from "../traces/resources.ts";
import type { Chat } from "./chat.ts";
import { identifier } from "./requests.ts";
import { CHAT_STATUSES } from "./state.ts";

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

export type ChatSummary = z.infer<typeof chatSummary>;
export type ChatResource = z.infer<typeof chatResource>;

export const createChatBody = z.strictObject({
  id: identifier.optional(),
  agent: z.string(),
  owner: z.string().min(1).max(256).optional(),
});

export const chatListQuery = listQuery.extend({
  owner: z.string().max(256).optional(),
  agent: z.string().max(256).optional(),
});

export function toChatResource({ state, status, turn, approvals }: Chat): ChatResource {
  const { id, agent, owner, createdAt } = state;
  const pendingApprovals = turn?.questions.pending.map((approval) => approvals.describe(approval)) ?? [];
  return { id, agent, owner, title: null, status, pendingApprovals, createdAt: iso(createdAt), expiresAt: null };
}
