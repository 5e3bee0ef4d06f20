import { z } from "@hono/zod-openapi";
import { iso } from "../platform/clock.ts";
import { anyJson } from "../platform/http.ts";
import { parseAddress } from "../platform/owner.ts";
import { listQuery } from "../traces/resources.ts";
import { RUN_STATUSES, type RunState, statusOf } from "./state.ts";

const status = z.enum(RUN_STATUSES);

export const runSummary = z.object({
  id: z.string(),
  taskIdentifier: z.string(),
  status,
  error: z.object({ name: z.string(), message: z.string() }).nullable(),
  parentRunId: z.string().nullable(),
  chatId: z.string().nullable(),
  scheduleId: z.string().nullable(),
  deployment: z.string().nullable(),
  createdAt: z.string(),
  startedAt: z.string().nullable(),
  finishedAt: z.string().nullable(),
});

export const runResource = runSummary
  .extend({
    output: anyJson,
    attempt: z.number(),
    runOn: z.enum(["object", "consumer"]).describe("Where its steps execute now, or last did"),
    pendingApprovals: z.array(anyJson),
  })
  .openapi("Run");

export type RunSummary = z.infer<typeof runSummary>;
export type RunResource = z.infer<typeof runResource>;

export const runListQuery = listQuery.extend({
  task: z.string().max(256).optional(),
  status: z.preprocess((text) => String(text).trim().toUpperCase(), status).optional(),
});

export function summarize(run: RunState) {
  const above = run.parent && parseAddress(run.parent.address);
  return {
    id: run.runId,
    status: statusOf(run),
    error: run.error,
    parentRunId: above?.kind === "run" ? above.id : null,
    chatId: above?.kind === "chat" ? above.id : null,
    scheduleId: run.scheduleId ?? null,
    deployment: run.deployment,
  };
}

export function toResource(run: RunState, output: unknown): RunResource {
  return {
    ...summarize(run),
    taskIdentifier: run.task,
    output: output ?? null,
    attempt: run.attempt,
    runOn: run.place,
    pendingApprovals: [],
    createdAt: iso(run.createdAt),
    startedAt: iso(run.startedAt),
    finishedAt: iso(run.finishedAt),
  };
}
