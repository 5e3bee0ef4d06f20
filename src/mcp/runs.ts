import * as z from "zod";
import type { Result } from "../client/http.ts";
import type { TriggerOptions } from "../client/runs.ts";
import { duration } from "../platform/http.ts";
import { triggerOptionsSchema } from "../tasks/options.ts";
import { runFilter } from "../tasks/resources.ts";
import type { Caller } from "./caller.ts";
import { clip, filled, ITEM_CHARS, inPages, paging, shortPage } from "./short.ts";
import { idempotencyKey, tool } from "./tool.ts";
import { showPending, showRun, showSpan, showSummary } from "./views.ts";
import { readUntil, timeoutInSeconds } from "./waiting.ts";

const SPANS = 50;
const runId = z.string().trim();

/** A handle's token is left out: it is a credential, and a model has no use for it. */
const started = ({ id }: { id: string }) => ({ runId: id, next: "Call wait_for_run_to_complete for its result." });

export const runTools = [
  tool({
    name: "list_tasks",
    description: "List the tasks that can be triggered, with the JSON Schema of each one's payload.",
    effect: "reads",
    route: "GET /v1/tasks",
    input: z.strictObject(paging),
    run: async ({ limit, cursor }, { client }) =>
      shortPage(limit, inPages((await client.tasks.list()).data, cursor), ({ id, description, ...task }) =>
        filled({
          id,
          description,
          scheduled: task.scheduled || null,
          payloadSchema: clip(task.payloadSchema, ITEM_CHARS, { of: "task", id }),
        }),
      ),
  }),

  tool({
    name: "trigger_task",
    description: "Start a run of a task, and get its runId at once. With an idempotencyKey, a repeat is harmless.",
    effect: "runsCode",
    route: "POST /v1/tasks/{task}/trigger",
    input: z.strictObject({
      taskId: z.string().trim(),
      payload: z
        .unknown()
        .optional()
        .describe("As the task's payloadSchema says: the value itself, not JSON in a string"),
      options: triggerOptionsSchema
        .unwrap()
        .extend({ delay: duration.optional().describe("A duration, or an ISO time with its offset") })
        .optional()
        .describe('Durations are such as "90s" or "1h30m"'),
    }),
    run: async ({ taskId, payload, options }, { client }) =>
      started(await client.tasks.trigger(taskId, payload, options as TriggerOptions)),
  }),

  tool({
    name: "list_runs",
    description: "List runs, newest first. The list may lag by a second or two.",
    effect: "reads",
    route: "GET /v1/runs",
    input: z.strictObject({
      taskId: runFilter.unwrap().shape.task,
      ...runFilter.unwrap().omit({ task: true }).shape,
      ...paging,
    }),
    run: ({ taskId, limit, ...query }, { client }) =>
      shortPage(
        limit,
        (limit) => client.runs.list({ ...query, task: taskId, limit }),
        (run) => showSummary(run),
      ),
  }),

  tool({
    name: "get_run_details",
    description:
      "Read a run: its status, output or error, pending approvals, and the trace of its steps, model calls and logs. The trace may lag by a second or two.",
    effect: "reads",
    route: "GET /v1/runs/{id}",
    input: z.strictObject({
      runId,
      cursor: z.string().optional().describe("The trace's nextCursor, to read on in it"),
    }),
    async run({ runId, cursor }, caller) {
      const { runs } = caller.client;
      const trace = () =>
        shortPage(
          SPANS,
          (limit) => runs.trace(runId, { limit, cursor }),
          (span) => showSpan(span, runId),
        );
      if (cursor) return { runId, trace: await trace() };
      const run = runView(caller, await runs.retrieve(runId));
      if (!caller.may("GET /v1/runs/{id}/trace")) return run;
      // A run can be read while the trace store is down.
      return { ...run, trace: await trace().catch((error: Error) => ({ error: error.message })) };
    },
  }),

  tool({
    name: "wait_for_run_to_complete",
    description: "Wait until a run ends, asks for approval or is held, and get its output or error.",
    effect: "reads",
    route: "GET /v1/runs/{id}",
    input: z.strictObject({ runId, timeoutInSeconds }),
    run: ({ runId, timeoutInSeconds }, caller) => awaitRun(caller, runId, timeoutInSeconds),
  }),

  tool({
    name: "cancel_run",
    description: "Cancel a run, and the subtasks that it awaits. One that has ended is left as it is.",
    effect: "ends",
    route: "POST /v1/runs/{id}/cancel",
    input: z.strictObject({ runId }),
    run: async ({ runId }, { client }) => showSummary(await client.runs.cancel(runId)),
  }),

  tool({
    name: "resume_run",
    description:
      "Let a DIVERGED run take its code's new path. Work that was renamed or moved is done again, so show its divergence to the person you work for first.",
    effect: "runsCode",
    route: "POST /v1/runs/{id}/resume",
    input: z.strictObject({ runId }),
    run: async ({ runId }, { client }) => showSummary(await client.runs.resume(runId)),
  }),

  tool({
    name: "fork_run",
    description:
      "Start a new run from one step of a run. Earlier results are kept. That step and later ones are done again, side effects included.",
    effect: "runsCode",
    route: "POST /v1/runs/{id}/fork",
    input: z.strictObject({
      runId,
      from: z.string().min(1).max(1000).describe("The name or key of the first step to do again"),
      idempotencyKey: z
        .string()
        .min(1)
        .max(256)
        .optional()
        .describe("The same call gives the same fork. Give a key for another"),
    }),
    run: async ({ runId, ...fork }, { client }) => started(await client.runs.fork(runId, fork)),
  }),

  tool({
    name: "replay_run",
    description: "Start a new run with the same payload. Every step is done again, side effects included.",
    effect: "runsCode",
    route: "POST /v1/runs/{id}/replay",
    input: z.strictObject({ runId, idempotencyKey }),
    run: async ({ runId, ...once }, { client }) => started(await client.runs.replay(runId, once)),
  }),
];

export async function awaitRun(caller: Caller, runId: string, seconds: number): Promise<object> {
  const run = await readUntil(
    seconds,
    () => caller.client.runs.retrieve(runId),
    ({ finishedAt, divergence, pendingApprovals }) =>
      finishedAt !== null || divergence !== null || pendingApprovals.length > 0,
  );
  return runView(caller, run);
}

function runView(caller: Caller, run: Result<"GET /v1/runs/{id}">): object {
  return {
    ...showRun(run),
    ...(run.finishedAt === null && { next: "It has not ended. Call wait_for_run_to_complete to go on waiting." }),
    ...showPending(run.pendingApprovals, caller.may("POST /v1/runs/{id}/approvals/{approvalId}")),
    ...(run.divergence && { next: "It is held until its code is fixed or rolled back, or an operator resumes it." }),
  };
}
