import type { OpenAPIHono } from "@hono/zod-openapi";
import type { Authenticated } from "../auth/authenticate.ts";

export function addAlertRoutes(_api: OpenAPIHono<Authenticated>): void {}
