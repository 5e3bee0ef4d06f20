import type { OpenAPIHono } from "@hono/zod-openapi";
import type { Context, MiddlewareHandler } from "hono";
import { matchedRoutes } from "hono/route";
import { tryDecodeURIComponent } from "hono/utils/url";
import { audited, type Ending } from "../audit/record.ts";
import { type Authenticated, authenticate } from "../auth/authenticate.ts";
import { checkUpgradeOrigin } from "../auth/origins.ts";
import { requireRole } from "../auth/principal.ts";
import { admits, RULES } from "../auth/table.ts";
import { StintError } from "../engine/stint-error.ts";
import { namespace, OBJECT_CLASSES } from "../platform/calls.ts";
import { queue, secretKey } from "../platform/env.ts";

/** The route that will answer, as the table names it. */
function routeOf(c: Context): string | undefined {
  const route = matchedRoutes(c).find(({ method }) => method !== "ALL");
  const path = route?.path.slice(route.basePath.replace(/\/$/, "").length);
  return route && `${route.method} ${path?.replace(/:(\w+)/g, "{$1}")}`;
}

/** Authenticates, and enforces the table. A missing binding fails every request, rather than some run at three in the morning. */
export const guard: MiddlewareHandler<Authenticated> = async (c, next) => {
  secretKey();
  checkUpgradeOrigin(c.req.raw);
  const route = routeOf(c);
  const rule = route === undefined ? undefined : RULES[route];
  if (rule?.role !== null) {
    const principal = await authenticate(c.req.raw);
    if (route && !rule) throw new StintError("forbidden", `${route} has no access rule, so nobody may use it.`);
    if (rule && !admits(rule, principal)) requireRole(principal, rule.role, `use ${route}`);
    c.set("principal", principal);
  }
  for (const name of OBJECT_CLASSES) namespace(name);
  queue();
  await next();
};

/** Writes the audit log, for the routes that the table gives an action. */
export const auditChanges: MiddlewareHandler<Authenticated> = async (c, next) => {
  const route = routeOf(c) ?? "";
  const [action, ...fields] = RULES[route]?.audit ?? [];
  if (action === undefined || !c.var.principal.role) return next();

  const template = route.split("/").slice(1);
  const segments = new URL(c.req.url).pathname.split("/").slice(-template.length);
  const [target, id] = segments
    .filter((_, index) => template[index]?.startsWith("{"))
    .map((part) => tryDecodeURIComponent(part).trim());
  // The route itself will refuse a body that cannot be read.
  const body = fields.length > 0 ? await c.req.json<Record<string, unknown>>().catch(() => null) : null;
  const details = { id, ...Object.fromEntries(fields.map((name) => [name, body?.[name]])) };

  const endingOf = async (): Promise<Ending> => {
    const { ok, status } = c.res;
    if (ok && target !== undefined) return { outcome: "done" };
    const { id: created, error } = await c.res.clone().json<{ id?: string; error?: { code: string } }>();
    return ok
      ? { outcome: "done", target: created }
      : { outcome: status < 500 ? "refused" : "unknown", error: error?.code };
  };
  await audited(c.var.principal, { action, target, details }, next, { endingOf });
};

/** Puts each route's rule in the OpenAPI document. */
export function publishRules({ openAPIRegistry }: OpenAPIHono<Authenticated>): void {
  for (const definition of openAPIRegistry.definitions) {
    if (definition.type !== "route") continue;
    const { route } = definition;
    const rule = RULES[`${route.method.toUpperCase()} ${route.path}`];
    if (!rule) continue;
    route["x-stint-access"] = { role: rule.role, scope: rule.scope ?? null, audit: rule.audit?.[0] ?? null };
    if (rule.role === null) route.security = [];
  }
}
