import { z } from "zod";
import { anyJson } from "../platform/http.ts";
import { word } from "../platform/input.ts";
import { lazyObject, lazyStrictObject } from "../platform/lazy.ts";
import { listQuery } from "../traces/resources.ts";
import { APPROVAL_STATUSES } from "./schema.ts";

export const reasonText = z.string().max(10_000);

export const approvalResource = lazyObject(() => ({
  id: z.string(),
  chatId: z.string().nullable(),
  runId: z.string().nullable(),
  toolName: z.string(),
  input: anyJson,
  status: z.enum(APPROVAL_STATUSES),
  actor: z.string().nullable(),
  reason: z.string().nullable(),
  requestedAt: z.string(),
  expiresAt: z.string().nullable(),
  resolvedAt: z.string().nullable(),
})).meta({ title: "Approval" });

export type ApprovalResource = z.infer<typeof approvalResource>;

export const answerBody = lazyStrictObject(() => ({
  approved: z.boolean(),
  reason: reasonText.optional(),
  actor: z.string().max(256).optional(),
  requestedAt: z.iso
    .datetime()
    .optional()
    .describe("The approval's own. The answer is refused if it has been asked again since"),
})).meta({ title: "ApprovalAnswer" });

export const approvalListQuery = z.lazy(() =>
  listQuery.extend({
    status: word(APPROVAL_STATUSES).default("pending"),
    chatId: z.string().max(256).optional(),
    runId: z.string().max(256).optional(),
  }),
);
