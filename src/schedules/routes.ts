import { createRoute, type OpenAPIHono, z } from "@hono/zod-openapi";
import type { Authenticated } from "../auth/authenticate.ts";
import { idempotencyHeaders, idFor } from "../auth/idempotency.ts";
import { clock, iso } from "../platform/clock.ts";
import { jsonBody, pageOf, responds } from "../platform/http.ts";
import { handleResource } from "../tasks/run-routes.ts";
import { changeSchedule, createSchedule, deleteSchedule, listSchedules, readSchedule, runSchedule } from "./api.ts";
import { nextTimes, readCron } from "./cron.ts";
import {
  changeScheduleBody,
  createScheduleBody,
  previewQuery,
  previewResource,
  scheduleListQuery,
  scheduleResource,
} from "./resources.ts";

const params = z.object({ id: z.string().trim().max(200) });
const responses = responds("The schedule", scheduleResource);

export function addScheduleRoutes(api: OpenAPIHono<Authenticated>): void {
  api.openapi(
    createRoute({
      method: "post",
      path: "/v1/schedules",
      summary: "Create a schedule, or update the one with this deduplication key",
      request: { headers: idempotencyHeaders, body: jsonBody(createScheduleBody) },
      responses,
    }),
    async (c) => {
      const request = { id: await idFor(c, "sched"), origin: new URL(c.req.url).origin };
      return c.json(await createSchedule(c.req.valid("json"), request), 200);
    },
  );

  api.openapi(
    createRoute({
      method: "get",
      path: "/v1/schedules",
      summary: "List schedules",
      request: { query: scheduleListQuery },
      responses: responds("A page of schedules", pageOf(scheduleResource)),
    }),
    async (c) => c.json(await listSchedules(c.req.valid("query")), 200),
  );

  api.openapi(
    createRoute({
      method: "get",
      path: "/v1/schedules/preview",
      summary: "Check a cron, and list its next times",
      request: { query: previewQuery },
      responses: responds("The next five times, before any jitter", previewResource),
    }),
    (c) => {
      const { cron, timezone } = c.req.valid("query");
      const spec = readCron({ pattern: cron, timezone });
      const times = nextTimes(spec, clock.now(), 5).map((time) => iso(time));
      return c.json({ cron: spec.pattern, timezone: spec.timezone, times }, 200);
    },
  );

  api.openapi(
    createRoute({
      method: "get",
      path: "/v1/schedules/{id}",
      summary: "Read a schedule",
      request: { params },
      responses,
    }),
    async (c) => c.json(await readSchedule(c.req.valid("param").id), 200),
  );

  api.openapi(
    createRoute({
      method: "patch",
      path: "/v1/schedules/{id}",
      summary: "Change, pause or resume a schedule",
      request: { params, body: jsonBody(changeScheduleBody) },
      responses,
    }),
    async (c) => c.json(await changeSchedule(c.req.valid("param").id, c.req.valid("json")), 200),
  );

  api.openapi(
    createRoute({
      method: "delete",
      path: "/v1/schedules/{id}",
      summary: "Delete a schedule",
      request: { params },
      responses: responds("It is gone", params),
    }),
    async (c) => {
      await deleteSchedule(c.req.valid("param").id);
      return c.json(c.req.valid("param"), 200);
    },
  );

  api.openapi(
    createRoute({
      method: "post",
      path: "/v1/schedules/{id}/run",
      summary: "Start an extra run now",
      request: { params, headers: idempotencyHeaders },
      responses: responds("The run", handleResource),
    }),
    async (c) => c.json(await runSchedule(c.req.valid("param").id, await idFor(c, "run")), 200),
  );
}
