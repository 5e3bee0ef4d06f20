import { OpenAPIHono } from "@hono/zod-openapi";
import type { MiddlewareHandler } from "hono";
import { bodyLimit } from "hono/body-limit";
import { HTTPException } from "hono/http-exception";
import { learnAddress } from "../alerts/links.ts";
import { addAlertRoutes } from "../alerts/routes.ts";
import { addApprovalRoutes } from "../approvals/routes.ts";
import { addAuditRoutes } from "../audit/api.ts";
import type { Authenticated } from "../auth/authenticate.ts";
import { addKeyRoutes } from "../auth/keys/routes.ts";
import { allowOrigins } from "../auth/origins.ts";
import { addAuthRoutes } from "../auth/routes.ts";
import { addMessageRoutes } from "../chat/message-routes.ts";
import { addChatRoutes } from "../chat/routes.ts";
import { addStreamRoutes } from "../chat/stream-routes.ts";
import { quote, StintError } from "../engine/stint-error.ts";
import { addDatasetRoutes } from "../evals/dataset-routes.ts";
import { addEvalRoutes } from "../evals/routes.ts";
import { addScoreRoutes } from "../evals/score-routes.ts";
import { addCallbackRoute, addQueueRoutes, addTokenRoutes } from "../gates/routes.ts";
import { refusalResponse } from "../platform/http.ts";
import { checkNesting, invalidRequest, MAX_REQUEST_BYTES, requestTooLarge } from "../platform/input.ts";
import { addPromptRoutes } from "../prompts/routes.ts";
import { addScheduleRoutes } from "../schedules/routes.ts";
import { addLiveRoutes } from "../tasks/live-routes.ts";
import { addTaskRoutes } from "../tasks/routes.ts";
import { addRunRoutes } from "../tasks/run-routes.ts";
import { addErrorRoutes, addTraceRoutes } from "../traces/routes.ts";
import { addCatalogRoutes } from "./catalog.ts";
import { auditChanges, guard, publishRules } from "./guard.ts";
import { addHealthRoute } from "./health.ts";
import { expandShortIds } from "./short-ids.ts";
import { addSessionRoutes, addSsoRoutes } from "./sign-in-routes.ts";
import { addOwnTraceRoutes } from "./trace-routes.ts";

const ROUTES = [
  addCatalogRoutes,
  addStreamRoutes,
  addChatRoutes,
  addMessageRoutes,
  addTaskRoutes,
  addRunRoutes,
  addLiveRoutes,
  addQueueRoutes,
  addTokenRoutes,
  addScheduleRoutes,
  addApprovalRoutes,
  addCallbackRoute,
  addAuthRoutes,
  addSessionRoutes,
  addSsoRoutes,
  addKeyRoutes,
  addAuditRoutes,
  addOwnTraceRoutes,
  addTraceRoutes,
  addErrorRoutes,
  addHealthRoute,
  addAlertRoutes,
  addPromptRoutes,
  addEvalRoutes,
  addDatasetRoutes,
  addScoreRoutes,
];

/** The HTTP API. The table in auth/table.ts says who may use each route, and every error has one shape. */
export function createApi(basePath: string): OpenAPIHono<Authenticated> {
  const api = new OpenAPIHono<Authenticated>({
    defaultHook(result) {
      if (!result.success) throw invalidRequest(result.error.issues);
    },
  }).basePath(basePath) as OpenAPIHono<Authenticated>;
  api.onError((error) => refusalResponse(error instanceof HTTPException ? unreadableBody(error) : error));
  api.notFound(({ req }) => {
    const message = `There is no route ${req.method} ${quote(req.path)}. ${basePath}/v1/openapi.json lists them.`;
    return refusalResponse(new StintError("not_found", message));
  });

  const tooLarge = () => refusalResponse(requestTooLarge());
  api.use(
    "/v1/*",
    allowOrigins,
    guard,
    expandShortIds(api),
    learnAddress(),
    bodyLimit({ maxSize: MAX_REQUEST_BYTES, onError: tooLarge }),
    limitNesting,
    auditChanges,
  );
  for (const add of ROUTES) add(api);
  publishRules(api);

  api.openAPIRegistry.registerComponent("securitySchemes", "bearer", { type: "http", scheme: "bearer" });
  api.doc31("/v1/openapi.json", {
    openapi: "3.1.0",
    info: { title: "Stint", version: "1" },
    security: [{ bearer: [] }],
  });
  return api;
}

const limitNesting: MiddlewareHandler = async (c, next) => {
  // A dataset's file is not JSON, and may not be UTF-8. Its reader checks what JSON it holds.
  const isFile = c.req.method === "PUT" && /\/v1\/datasets\/[^/]+$/.test(c.req.path);
  if (c.req.raw.body && !isFile) checkNesting(await c.req.text());
  await next();
};

/** Hono's own exceptions all come from reading a body. */
function unreadableBody({ status }: HTTPException): StintError {
  return status === 415
    ? new StintError("invalid_request", "The body must be JSON. Send the header `Content-Type: application/json`.")
    : new StintError("invalid_json", "The body is not valid JSON. Check its quotes, commas and brackets.");
}
