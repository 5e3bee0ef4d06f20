import { createRoute, type OpenAPIHono, z } from "@hono/zod-openapi";
import { answerBody, approvalResource } from "../approvals/resources.ts";
import type { Authenticated } from "../auth/authenticate.ts";
import { idempotencyHeaders, idFor } from "../auth/idempotency.ts";
import { type Action, type Principal, requireRun } from "../auth/principal.ts";
import { toJson } from "../engine/json.ts";
import { emptyBodyAsObject, jsonBody, type Page, pageOf, responds } from "../platform/http.ts";
import { listRuns } from "../traces/lists.ts";
import { bulkRequest, startBulk } from "./bulk.ts";
import {
  deleteRun,
  findRun,
  forkRequest,
  forkRun,
  replayRun,
  rescheduleRun,
  resumeRun,
  retryRequest,
  retryRun,
  withOutput,
} from "./control.ts";
import { erasureResource } from "./erasure.ts";
import { journalQuery, journalResource, readJournal } from "./journal-api.ts";
import { delaySchema } from "./options.ts";
import { callRun, type RunView } from "./protocol.ts";
import {
  type RunResource,
  type RunSummary,
  runListQuery,
  runNotFound,
  runResource,
  runSummary,
  seenBy,
} from "./resources.ts";

export const handleResource = z.object({ id: z.string(), publicAccessToken: z.string() });

const params = z.object({ id: z.string().trim() });
const theRun = responds("The run", runResource);

function onTheWire(run: RunResource): RunResource {
  return { ...run, output: toJson(run.output) };
}

/** Scopes come first, so that a token cannot learn which runs exist. */
export async function permittedRun(principal: Principal, action: Action, id: string): Promise<RunView> {
  const view = await findRun(id);
  requireRun(principal, action, { id, task: view?.run.task, tags: view?.run.options.tags });
  return seenBy(principal, view ?? runNotFound(id));
}

export function addRunRoutes(api: OpenAPIHono<Authenticated>): void {
  api.openapi(
    createRoute({
      method: "get",
      path: "/v1/runs",
      summary: "List runs, newest first",
      request: { query: runListQuery },
      responses: responds("A page of runs", pageOf(runSummary)),
    }),
    async (c) => c.json((await listRuns(c.req.valid("query"))) as Page<RunSummary>, 200),
  );

  api.openapi(
    createRoute({
      method: "post",
      path: "/v1/runs/bulk",
      summary: "Cancel, retry or replay every run that matches",
      request: { headers: idempotencyHeaders, body: jsonBody(bulkRequest) },
      responses: responds("The run that is doing it", handleResource),
    }),
    async (c) => c.json(await startBulk(c.req.valid("json"), await idFor(c, "run")), 200),
  );

  api.openapi(
    createRoute({
      method: "get",
      path: "/v1/runs/{id}",
      summary: "Read a run",
      request: { params },
      responses: theRun,
    }),
    async (c) =>
      c.json(onTheWire(await withOutput(await permittedRun(c.var.principal, "read", c.req.valid("param").id))), 200),
  );

  api.openapi(
    createRoute({
      method: "get",
      path: "/v1/runs/{id}/journal",
      summary: "Read a run's journal, with its payload and every recorded value",
      request: { params, query: journalQuery },
      responses: responds("A page of the journal", journalResource),
    }),
    async (c) => c.json(await readJournal(c.req.valid("param").id, c.req.valid("query")), 200),
  );

  api.openapi(
    createRoute({
      method: "delete",
      path: "/v1/runs/{id}",
      summary: "Stop a run, and erase it with its subtasks and traces",
      request: { params },
      responses: responds("It is gone", erasureResource),
    }),
    async (c) => c.json(await deleteRun(c.req.valid("param").id), 200),
  );

  api.openapi(
    createRoute({
      method: "post",
      path: "/v1/runs/{id}/cancel",
      summary: "Cancel a run, and the subtasks that it awaits",
      request: { params },
      responses: theRun,
    }),
    async (c) => {
      const { id } = c.req.valid("param");
      await permittedRun(c.var.principal, "write", id);
      await callRun(id, (run) => run.cancel());
      return c.json(onTheWire(await withOutput(await permittedRun(c.var.principal, "write", id))), 200);
    },
  );

  api.openapi(
    createRoute({
      method: "post",
      path: "/v1/runs/{id}/retry",
      summary: "Continue a run from where it failed",
      middleware: emptyBodyAsObject,
      request: { params, body: { ...jsonBody(retryRequest), required: false } },
      responses: theRun,
    }),
    async (c) => c.json(onTheWire(await retryRun(c.req.valid("param").id, c.req.valid("json"))), 200),
  );

  api.openapi(
    createRoute({
      method: "post",
      path: "/v1/runs/{id}/fork",
      summary: "Start a new run from one of this run's steps",
      request: { params, body: jsonBody(forkRequest) },
      responses: responds("The new run", handleResource),
    }),
    async (c) => c.json(await forkRun(c.req.valid("param").id, c.req.valid("json")), 200),
  );

  api.openapi(
    createRoute({
      method: "post",
      path: "/v1/runs/{id}/resume",
      summary: "Let a diverged run take its code's new path",
      request: { params },
      responses: theRun,
    }),
    async (c) => c.json(onTheWire(await resumeRun(c.req.valid("param").id)), 200),
  );

  api.openapi(
    createRoute({
      method: "post",
      path: "/v1/runs/{id}/replay",
      summary: "Start a new run with the same payload",
      request: { params, headers: idempotencyHeaders },
      responses: responds("The new run", handleResource),
    }),
    async (c) => c.json(await replayRun(c.req.valid("param").id, await idFor(c, "run")), 200),
  );

  api.openapi(
    createRoute({
      method: "post",
      path: "/v1/runs/{id}/reschedule",
      summary: "Move the start of a delayed run",
      request: { params, body: jsonBody(z.strictObject({ delay: delaySchema })) },
      responses: theRun,
    }),
    async (c) => c.json(onTheWire(await rescheduleRun(c.req.valid("param").id, c.req.valid("json").delay)), 200),
  );

  api.openapi(
    createRoute({
      method: "post",
      path: "/v1/runs/{id}/approvals/{approvalId}",
      summary: "Answer an approval",
      request: { params: params.extend({ approvalId: z.string().max(200) }), body: jsonBody(answerBody) },
      responses: responds("The approval", approvalResource),
    }),
    async (c) => {
      const { id, approvalId } = c.req.valid("param");
      const { principal } = c.var;
      await permittedRun(principal, "answer", id);
      return c.json(
        await callRun(id, (run) => run.answerApproval(principal, { id: approvalId, ...c.req.valid("json") })),
        200,
      );
    },
  );
}
