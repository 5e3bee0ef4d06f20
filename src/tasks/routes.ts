import { createRoute, type OpenAPIHono, z } from "@hono/zod-openapi";
import type { Authenticated } from "../auth/authenticate.ts";
import { requireOperator, requireRun, requireTrigger } from "../auth/principal.ts";
import { toJson } from "../engine/json.ts";
import { anyJson, jsonBody, type Page, pageOf, responds } from "../platform/http.ts";
import { listRuns, readTrace } from "../traces/queries.ts";
import { traceQuery, traceResponses } from "../traces/resources.ts";
import { cancelRun, findRun, runNotFound } from "./api.ts";
import { tasks } from "./definition.ts";
import { type RunResource, type RunSummary, runListQuery, runResource, runSummary, toResource } from "./resources.ts";
import { asOwner } from "./state.ts";
import { triggerNow } from "./trigger.ts";

const params = z.object({ id: z.string() });

function onTheWire(run: RunResource): RunResource {
  return { ...run, output: toJson(run.output) };
}

export function addTaskRoutes(api: OpenAPIHono<Authenticated>): void {
  api.openapi(
    createRoute({
      method: "post",
      path: "/v1/tasks/{task}/trigger",
      summary: "Start a run",
      request: {
        params: z.object({ task: z.string() }),
        body: jsonBody(z.strictObject({ payload: anyJson.optional(), options: z.strictObject({}).optional() })),
      },
      responses: responds("The run is stored", z.object({ id: z.string(), publicAccessToken: z.string() })),
    }),
    async (c) => {
      const { task } = c.req.valid("param");
      const { principal } = c.var;
      requireTrigger(principal, task);
      return c.json(await triggerNow(tasks.get(task), c.req.valid("json").payload, principal.auth), 200);
    },
  );

  api.openapi(
    createRoute({
      method: "get",
      path: "/v1/runs",
      summary: "List runs, newest first",
      request: { query: runListQuery },
      responses: responds("A page of runs", pageOf(runSummary)),
    }),
    async (c) => {
      requireOperator(c.var.principal, "list runs");
      return c.json((await listRuns(c.req.valid("query"))) as Page<RunSummary>, 200);
    },
  );

  api.openapi(
    createRoute({
      method: "get",
      path: "/v1/runs/{id}",
      summary: "Read a run",
      request: { params },
      responses: responds("The run", runResource),
    }),
    async (c) => {
      const { id } = c.req.valid("param");
      const found = await findRun(id);
      requireRun(c.var.principal, "read", { id, task: found?.run.task });
      const { run, output } = found ?? runNotFound(id);
      return c.json(onTheWire(toResource(run, output)), 200);
    },
  );

  api.openapi(
    createRoute({
      method: "post",
      path: "/v1/runs/{id}/cancel",
      summary: "Cancel a run, and the subtasks that it awaits",
      request: { params },
      responses: responds("The run", runResource),
    }),
    async (c) => {
      const { id } = c.req.valid("param");
      requireRun(c.var.principal, "write", { id });
      return c.json(onTheWire(await cancelRun(id)), 200);
    },
  );

  api.openapi(
    createRoute({
      method: "get",
      path: "/v1/runs/{id}/trace",
      summary: "Read a run's trace",
      request: { params, query: traceQuery },
      responses: traceResponses,
    }),
    async (c) => {
      const { id } = c.req.valid("param");
      requireOperator(c.var.principal, "read traces");
      const { run } = (await findRun(id)) ?? runNotFound(id);
      return c.json(await readTrace(asOwner(run).path, c.req.valid("query")), 200);
    },
  );
}
