import { createRoute, type OpenAPIHono, z } from "@hono/zod-openapi";
import { jsonBody, responds } from "../platform/http.ts";
import type { Authenticated } from "./authenticate.ts";
import { requireOperator } from "./principal.ts";
import { signToken, tokenOptionsSchema } from "./tokens.ts";

export function addAuthRoutes(api: OpenAPIHono<Authenticated>): void {
  api.openapi(
    createRoute({
      method: "post",
      path: "/v1/auth/tokens",
      summary: "Create a public token",
      request: { body: jsonBody(tokenOptionsSchema) },
      responses: responds("The token", z.object({ token: z.string() })),
    }),
    async (c) => {
      requireOperator(c.var.principal, "create tokens");
      return c.json({ token: await signToken(c.req.valid("json")) }, 200);
    },
  );
}
