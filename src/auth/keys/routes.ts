import { createRoute, type OpenAPIHono, z } from "@hono/zod-openapi";
import { jsonBody, pageOf, responds } from "../../platform/http.ts";
import type { Authenticated } from "../authenticate.ts";
import { idempotencyHeaders, idFor } from "../idempotency.ts";
import { createKey, createKeyBody, keyListQuery, keyResource, keys } from "./api.ts";

export function addKeyRoutes(api: OpenAPIHono<Authenticated>): void {
  api.openapi(
    createRoute({
      method: "post",
      path: "/v1/keys",
      summary: "Create an API key",
      request: { headers: idempotencyHeaders, body: jsonBody(createKeyBody) },
      responses: responds("The key, which is not shown again", z.object({ ...keyResource.shape, key: z.string() })),
    }),
    async (c) => c.json(await createKey(c.req.valid("json"), c.var.principal, await idFor(c, "key")), 200),
  );

  api.openapi(
    createRoute({
      method: "get",
      path: "/v1/keys",
      summary: "List API keys, newest first",
      request: { query: keyListQuery },
      responses: responds("A page of keys", pageOf(keyResource)),
    }),
    async (c) => c.json(await keys.list(c.req.valid("query")), 200),
  );

  api.openapi(
    createRoute({
      method: "delete",
      path: "/v1/keys/{id}",
      summary: "Revoke an API key",
      request: { params: z.object({ id: z.string() }) },
      responses: responds("The key", keyResource),
    }),
    async (c) => c.json(await keys.revoke(c.req.valid("param").id), 200),
  );
}
