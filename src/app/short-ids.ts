import type { OpenAPIHono } from "@hono/zod-openapi";
import type { MiddlewareHandler } from "hono";
import { tryDecodeURIComponent } from "hono/utils/url";
import { type Authenticated, onBehalfOf } from "../auth/authenticate.ts";
import { StintError } from "../engine/stint-error.ts";
import { listRuns } from "../traces/lists.ts";

/** An eval's id is its run's. */
const IN_PATH = /(?<=\/v1\/(?:runs|evals)\/)[^/]+/;

/** The run that a person means by the start of its id, in any case. Anything else is left for the route to refuse. */
async function wholeId(given: string): Promise<string> {
  const id = given.trim().toLowerCase();
  if (!/^run_[0-9a-f]{8,32}$/.test(id)) return given;
  if (id.length === 36) return id;
  const ids = (await listRuns({ id, limit: 5 })).data.map((run) => run.id);
  if (ids.length < 2) return ids[0] ?? given;
  throw new StintError("run_conflict", `Several runs begin with ${id}. Give the whole id: ${ids.join(", ")}.`);
}

/**
 * Lets the team use the short id that a page shows. The request is made again with the whole id, which is then what the
 * route and the audit log see. A public token cannot, since it must not learn which runs exist.
 */
export function expandShortIds(api: OpenAPIHono<Authenticated>): MiddlewareHandler<Authenticated> {
  return async (c, next) => {
    if (!c.var.principal?.role) return next();
    const url = new URL(c.req.url);
    const [inPath = ""] = url.pathname.match(IN_PATH) ?? [];
    const given = [tryDecodeURIComponent(inPath), url.searchParams.get("runId") ?? ""];
    const [path = "", query = ""] = await Promise.all(given.map(wholeId));
    if (path === given[0] && query === given[1]) return next();

    if (path !== given[0]) url.pathname = url.pathname.replace(IN_PATH, path);
    if (query !== given[1]) url.searchParams.set("runId", query);
    return api.fetch(onBehalfOf(c.req.raw, new Request(url, c.req.raw)), c.env, c.executionCtx);
  };
}
