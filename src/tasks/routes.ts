import { createRoute, type OpenAPIHono, z } from "@hono/zod-openapi";
import type { Context } from "hono";
import type { Authenticated } from "../auth/authenticate.ts";
import { idempotencyHeaders, idFor } from "../auth/idempotency.ts";
import { requireRole, requireTrigger } from "../auth/principal.ts";
import { covers } from "../auth/roles.ts";
import { anyJson, jsonBody, responds } from "../platform/http.ts";
import { countLiveRuns } from "../traces/lists.ts";
import { batchTriggerNow } from "./batch.ts";
import { tasks } from "./definition.ts";
import { type TriggerOptions, triggerOptionsSchema } from "./options.ts";
import { handleResource } from "./run-routes.ts";
import type { Origin } from "./starting.ts";
import { triggerNow } from "./trigger.ts";

const params = z.object({ task: z.string().trim() });
const item = z.strictObject({ payload: anyJson.optional(), options: triggerOptionsSchema.optional() });

/** Checks that the caller may trigger this task with these options. */
function originOf(
  { var: { principal }, req }: Context<Authenticated>,
  task: string,
  items: { options?: TriggerOptions }[],
): Origin {
  requireTrigger(principal, task);
  if (items.some(({ options }) => options?.priority !== undefined))
    requireRole(principal, "operator", "set a run's priority");
  const { auth } = principal;
  const operator = covers(principal.role, "operator");
  // Keys are kept apart by subject. Without one, a key would lead to a stranger's run.
  if (auth.subject === null && items.some(({ options }) => options?.idempotencyKey || options?.debounce)) {
    requireRole(principal, "operator", "use an idempotency or debounce key unless it has a subject");
  }
  return { auth, origin: new URL(req.url).origin, namespace: operator ? undefined : `token:${auth.subject}` };
}

export function addTaskRoutes(api: OpenAPIHono<Authenticated>): void {
  api.openapi(
    createRoute({
      method: "post",
      path: "/v1/tasks/{task}/trigger",
      summary: "Start a run",
      request: { params, headers: idempotencyHeaders, body: jsonBody(item) },
      responses: responds("The run is stored", handleResource),
    }),
    async (c) => {
      const { task } = c.req.valid("param");
      const { payload, options } = c.req.valid("json");
      const origin = originOf(c, task, [{ options }]);
      return c.json(await triggerNow(task, payload, options, origin, await idFor(c, "run")), 200);
    },
  );

  api.openapi(
    createRoute({
      method: "post",
      path: "/v1/tasks/{task}/batch",
      summary: "Start a run for each item, or none",
      request: { params, headers: idempotencyHeaders, body: jsonBody(z.strictObject({ items: z.array(item) })) },
      responses: responds(
        "The batch is stored",
        z.object({ batchId: z.string(), runs: z.array(z.object({ id: z.string() })) }),
      ),
    }),
    async (c) => {
      const { task } = c.req.valid("param");
      const items = c.req.valid("json").items.map(({ payload, options }) => ({ payload, options }));
      return c.json(await batchTriggerNow(task, items, originOf(c, task, items), await idFor(c, "batch")), 200);
    },
  );

  const version = z.object({ task: z.string(), version: z.number(), deployed: z.boolean(), liveRuns: z.number() });
  api.openapi(
    createRoute({
      method: "get",
      path: "/v1/versions",
      summary: "List each version of each task, with how many of its runs have yet to end",
      responses: responds("Versions that are deployed, or that runs still need", z.object({ data: z.array(version) })),
    }),
    async (c) => {
      const live = await countLiveRuns();
      const idle = tasks
        .versions()
        .filter(({ id, version }) => !live.some((row) => row.task === id && row.version === version));
      const data = [...live, ...idle.map(({ id, version }) => ({ task: id, version, count: 0 }))]
        .filter(({ task }) => !task.startsWith("$"))
        .map(({ task, version, count }) => ({
          task,
          version,
          deployed: tasks.version(task, version) !== undefined,
          liveRuns: count,
        }))
        .sort((a, b) => a.task.localeCompare(b.task) || a.version - b.version);
      return c.json({ data }, 200);
    },
  );
}
