import type { OpenAPIHono } from "@hono/zod-openapi";
import type { Authenticated } from "../auth/authenticate.ts";

export function addPromptRoutes(_api: OpenAPIHono<Authenticated>): void {}
