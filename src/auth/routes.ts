import { createRoute, type OpenAPIHono, z } from "@hono/zod-openapi";
import { iso } from "../platform/clock.ts";
import { jsonBody, responds } from "../platform/http.ts";
import type { Authenticated } from "./authenticate.ts";
import { actorOf, KINDS, type Principal } from "./principal.ts";
import { ROLES } from "./roles.ts";
import { routesOpenTo } from "./table.ts";
import { signToken, tokenOptionsSchema } from "./tokens.ts";

export const callerResource = z
  .object({
    kind: z.enum(KINDS).describe("The secret key, an API key, single sign-on, the app's own login, or a public token"),
    name: z.string(),
    role: z.enum(ROLES).nullable(),
    actor: z.string().nullable().describe("How approvals, overrides and the audit log name the caller"),
    expiresAt: z.string().nullable(),
    routes: z.array(z.string()).describe("The routes that the role allows, and those that scopes may"),
  })
  .openapi("Caller");

export function describeCaller(principal: Principal): z.infer<typeof callerResource> {
  const { kind, role = null, expiresAt = null } = principal;
  const actor = actorOf(principal);
  const name = kind === "secret" ? "secret key" : (principal.name ?? actor ?? "public token");
  return { kind, name, role, actor, expiresAt: iso(expiresAt), routes: routesOpenTo(principal) };
}

export function addAuthRoutes(api: OpenAPIHono<Authenticated>): void {
  api.openapi(
    createRoute({
      method: "post",
      path: "/v1/auth/tokens",
      summary: "Create a public token",
      request: { body: jsonBody(tokenOptionsSchema) },
      responses: responds("The token", z.object({ token: z.string() })),
    }),
    async (c) => c.json({ token: await signToken(c.req.valid("json"), c.var.principal) }, 200),
  );

  api.openapi(
    createRoute({
      method: "get",
      path: "/v1/auth/me",
      summary: "Say who is calling, and what they may do",
      responses: responds("The caller", callerResource),
    }),
    (c) => c.json(describeCaller(c.var.principal), 200),
  );
}
