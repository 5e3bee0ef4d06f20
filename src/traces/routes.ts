import { createRoute, type OpenAPIHono, z } from "@hono/zod-openapi";
import type { Authenticated } from "../auth/authenticate.ts";
import { jsonBody, pageOf, responds } from "../platform/http.ts";
import {
  changeError,
  errorChange,
  errorListQuery,
  errorResource,
  failureResource,
  listErrors,
  listFailures,
  readError,
} from "./errors.ts";
import { logQuery, logResource, searchLogs } from "./logs.ts";
import { queryBody } from "./query/request.ts";
import { queryResult, runQuery, toCsv } from "./query/run.ts";
import { listFields } from "./query/sources.ts";
import { listQuery } from "./resources.ts";

export function addTraceRoutes(api: OpenAPIHono<Authenticated>): void {
  const asJson = responds("The rows", queryResult);
  api.openapi(
    createRoute({
      method: "post",
      path: "/v1/query",
      summary: "Filter, group and aggregate runs, turns, model calls or scores",
      request: { body: jsonBody(queryBody) },
      responses: {
        ...asJson,
        200: { ...asJson[200], content: { ...asJson[200].content, "text/csv": { schema: z.string() } } },
      },
    }),
    async (c) => {
      const request = c.req.valid("json");
      const result = await runQuery(request);
      const format = request.format ?? (c.req.header("accept")?.toLowerCase().startsWith("text/csv") ? "csv" : "json");
      if (format === "json") return c.json(result, 200);
      return c.body(toCsv(result), 200, {
        "content-type": "text/csv; charset=utf-8",
        "stint-truncated": String(result.truncated),
      });
    },
  );

  const field = z.object({ name: z.string(), type: z.enum(["text", "number", "time"]) });
  api.openapi(
    createRoute({
      method: "get",
      path: "/v1/query/fields",
      summary: "List the fields that a query can use",
      responses: responds(
        "For each source",
        z.object({ data: z.array(z.object({ from: z.string(), fields: z.array(field) })) }),
      ),
    }),
    (c) => c.json({ data: listFields() }, 200),
  );

  api.openapi(
    createRoute({
      method: "get",
      path: "/v1/logs",
      summary: "Search the logs",
      request: { query: logQuery },
      responses: responds("Newest first. A short page may still have a next one", pageOf(logResource)),
    }),
    async (c) => c.json(await searchLogs(c.req.valid("query")), 200),
  );
}

export function addErrorRoutes(api: OpenAPIHono<Authenticated>): void {
  const params = z.object({ fingerprint: z.string().trim().toLowerCase().max(64) });
  api.openapi(
    createRoute({
      method: "get",
      path: "/v1/errors",
      summary: "List errors, grouped by fingerprint",
      request: { query: errorListQuery },
      responses: responds("The most recently seen first", pageOf(errorResource)),
    }),
    async (c) => c.json(await listErrors(c.req.valid("query")), 200),
  );

  api.openapi(
    createRoute({
      method: "get",
      path: "/v1/errors/{fingerprint}",
      summary: "Read an error",
      request: { params },
      responses: responds("The error", errorResource),
    }),
    async (c) => c.json(await readError(c.req.valid("param").fingerprint), 200),
  );

  api.openapi(
    createRoute({
      method: "get",
      path: "/v1/errors/{fingerprint}/failures",
      summary: "List the runs and turns that failed with an error",
      request: { params, query: listQuery },
      responses: responds("Newest first", pageOf(failureResource)),
    }),
    async (c) => c.json(await listFailures(c.req.valid("param").fingerprint, c.req.valid("query")), 200),
  );

  api.openapi(
    createRoute({
      method: "patch",
      path: "/v1/errors/{fingerprint}",
      summary: "Resolve, ignore or reopen an error",
      request: { params, body: jsonBody(errorChange) },
      responses: responds("The error", errorResource),
    }),
    async (c) => c.json(await changeError(c.req.valid("param").fingerprint, c.req.valid("json")), 200),
  );
}
