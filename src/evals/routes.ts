import { createRoute, type OpenAPIHono, z } from "@hono/zod-openapi";
import type { Authenticated } from "../auth/authenticate.ts";
import { idempotencyHeaders, idFor } from "../auth/idempotency.ts";
import { jsonBody, pageOf, responds } from "../platform/http.ts";
import { cancelEval, deleteEval, listDefinitions, listEvals, listResults } from "./api.ts";
import { readEval } from "./ending.ts";
import {
  definitionResource,
  evalListQuery,
  evalResource,
  resultResource,
  resultsQuery,
  startBody,
} from "./resources.ts";
import { startEval } from "./start.ts";

const params = z.object({ id: z.string().trim().max(200) });

export function addEvalRoutes(api: OpenAPIHono<Authenticated>): void {
  api.openapi(
    createRoute({
      method: "get",
      path: "/v1/evals/definitions",
      summary: "List the evals in the code",
      responses: responds("Each of them", z.object({ data: z.array(definitionResource) })),
    }),
    (c) => c.json(listDefinitions(), 200),
  );

  api.openapi(
    createRoute({
      method: "post",
      path: "/v1/evals",
      summary: "Start an eval",
      request: { headers: idempotencyHeaders, body: jsonBody(startBody) },
      responses: responds("The eval, which has started", evalResource),
    }),
    async (c) => c.json(await startEval(c.req.valid("json"), await idFor(c, "run")), 200),
  );

  api.openapi(
    createRoute({
      method: "get",
      path: "/v1/evals",
      summary: "List evals, newest first",
      request: { query: evalListQuery },
      responses: responds("A page of evals", pageOf(evalResource)),
    }),
    async (c) => c.json(await listEvals(c.req.valid("query")), 200),
  );

  api.openapi(
    createRoute({
      method: "get",
      path: "/v1/evals/{id}",
      summary: "Read an eval's progress, and its report so far",
      request: { params },
      responses: responds("The eval", evalResource),
    }),
    async (c) => c.json(await readEval(c.req.valid("param").id), 200),
  );

  api.openapi(
    createRoute({
      method: "get",
      path: "/v1/evals/{id}/results",
      summary: "List an eval's cases, each with its trials",
      request: { params, query: resultsQuery },
      responses: responds("A page of cases, in the dataset's order", pageOf(resultResource)),
    }),
    async (c) => c.json(await listResults(c.req.valid("param").id, c.req.valid("query")), 200),
  );

  api.openapi(
    createRoute({
      method: "post",
      path: "/v1/evals/{id}/cancel",
      summary: "Stop an eval, and keep the trials that have finished",
      request: { params },
      responses: responds("The eval", evalResource),
    }),
    async (c) => c.json(await cancelEval(c.req.valid("param").id), 200),
  );

  api.openapi(
    createRoute({
      method: "delete",
      path: "/v1/evals/{id}",
      summary: "Stop an eval, and remove its report, runs and traces",
      request: { params },
      responses: responds("It is gone", z.object({ id: z.string() })),
    }),
    async (c) => {
      const { id } = c.req.valid("param");
      await deleteEval(id);
      return c.json({ id }, 200);
    },
  );
}
