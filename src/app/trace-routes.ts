import { createRoute, type OpenAPIHono, z } from "@hono/zod-openapi";
import type { Authenticated } from "../auth/authenticate.ts";
import { chats } from "../chat/api.ts";
import { identifier } from "../chat/requests.ts";
import { responds } from "../platform/http.ts";
import { runs } from "../tasks/api.ts";
import { chatCostResource, runCostResource } from "../traces/costs.ts";
import { chatTraceQuery, listQuery, traceQuery, traceResponses } from "../traces/resources.ts";

const run = z.object({ id: z.string().trim() });
const chat = z.object({ chatId: identifier });

/** The trace and the cost of one run or chat. */
export function addOwnTraceRoutes(api: OpenAPIHono<Authenticated>): void {
  api.openapi(
    createRoute({
      method: "get",
      path: "/v1/runs/{id}/trace",
      summary: "Read a run's trace",
      request: { params: run, query: traceQuery },
      responses: traceResponses,
    }),
    async (c) => c.json(await runs.trace(c.req.valid("param").id, c.req.valid("query")), 200),
  );

  api.openapi(
    createRoute({
      method: "get",
      path: "/v1/runs/{id}/cost",
      summary: "Add up a run's model calls",
      request: { params: run },
      responses: responds("With its subtasks, and without", runCostResource),
    }),
    async (c) => c.json(await runs.cost(c.req.valid("param").id), 200),
  );

  api.openapi(
    createRoute({
      method: "get",
      path: "/v1/chats/{chatId}/trace",
      summary: "Read a chat's trace, or one turn's",
      request: { params: chat, query: chatTraceQuery },
      responses: traceResponses,
    }),
    async (c) => c.json(await chats.trace(c.req.valid("param").chatId, c.req.valid("query")), 200),
  );

  api.openapi(
    createRoute({
      method: "get",
      path: "/v1/chats/{chatId}/cost",
      summary: "Add up a chat's model calls",
      request: { params: chat, query: listQuery },
      responses: responds("The total, and each turn, newest first", chatCostResource),
    }),
    async (c) => c.json(await chats.cost(c.req.valid("param").chatId, c.req.valid("query")), 200),
  );
}
