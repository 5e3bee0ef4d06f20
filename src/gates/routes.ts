import { createRoute, type OpenAPIHono, z } from "@hono/zod-openapi";
import type { Authenticated } from "../auth/authenticate.ts";
import { idempotencyHeaders, idFor } from "../auth/idempotency.ts";
import { StintError } from "../engine/stint-error.ts";
import { anyJson, duration, jsonBody, responds } from "../platform/http.ts";
import { parseJson } from "../platform/input.ts";
import { limitsSchema, readLimits } from "../tasks/queue.ts";
import { controlQueue, listQueues, queueResource } from "./queues.ts";
import { completeTokenNow, createTokenNow, isCallbackSecret } from "./tokens.ts";

const completed = responds(
  "The token. Its first value stands",
  z.object({ id: z.string(), status: z.enum(["WAITING", "COMPLETED", "TIMED_OUT"]) }),
);

/** It takes no credential, since its URL is one. */
export function addCallbackRoute(api: OpenAPIHono<Authenticated>): void {
  api.openapi(
    createRoute({
      method: "post",
      path: "/v1/waitpoints/{id}/callback/{secret}",
      summary: "Complete a token by its URL. The body, if any, is JSON, and becomes the output",
      request: { params: z.object({ id: z.string(), secret: z.string() }) },
      responses: completed,
    }),
    async (c) => {
      const { id, secret } = c.req.valid("param");
      if (!isCallbackSecret(id, secret)) {
        throw new StintError("unauthorized", "That is not this token's URL. Use it exactly as createToken gave it.");
      }
      const body = await c.req.text();
      return c.json(await completeTokenNow(id, body.trim() ? parseJson(body, "The body") : undefined), 200);
    },
  );
}

export function addTokenRoutes(api: OpenAPIHono<Authenticated>): void {
  api.openapi(
    createRoute({
      method: "post",
      path: "/v1/waitpoints",
      summary: "Create a token for a run to wait on",
      request: { headers: idempotencyHeaders, body: jsonBody(z.strictObject({ timeout: duration.optional() })) },
      responses: responds("The token", z.object({ id: z.string(), url: z.string() })),
    }),
    async (c) => {
      return c.json(
        await createTokenNow(await idFor(c, "token"), c.req.valid("json").timeout, new URL(c.req.url).origin),
        200,
      );
    },
  );

  api.openapi(
    createRoute({
      method: "post",
      path: "/v1/waitpoints/{id}/complete",
      summary: "Complete a token",
      request: {
        params: z.object({ id: z.string().trim() }),
        body: jsonBody(z.strictObject({ output: anyJson.optional() })),
      },
      responses: completed,
    }),
    async (c) => c.json(await completeTokenNow(c.req.valid("param").id, c.req.valid("json").output), 200),
  );
}

export function addQueueRoutes(api: OpenAPIHono<Authenticated>): void {
  const params = z.object({ name: z.string().trim() });
  const responses = responds("The queue", queueResource);

  api.openapi(
    createRoute({
      method: "get",
      path: "/v1/queues",
      summary: "List queues",
      responses: responds("Every queue", z.object({ data: z.array(queueResource), nextCursor: z.null() })),
    }),
    async (c) => c.json({ data: await listQueues(), nextCursor: null }, 200),
  );

  const controls = [
    { method: "get", path: "/v1/queues/{name}", summary: "Inspect a queue", change: undefined },
    { method: "post", path: "/v1/queues/{name}/pause", summary: "Grant no more slots", change: { paused: true } },
    { method: "post", path: "/v1/queues/{name}/resume", summary: "Grant slots again", change: { paused: false } },
    {
      method: "delete",
      path: "/v1/queues/{name}/override",
      summary: "Return to the code's limits",
      change: { override: null },
    },
  ] as const;
  for (const { change, ...route } of controls) {
    api.openapi(createRoute({ ...route, request: { params }, responses }), async (c) =>
      c.json(await controlQueue(c.req.valid("param").name, change), 200),
    );
  }

  api.openapi(
    createRoute({
      method: "put",
      path: "/v1/queues/{name}/override",
      summary: "Change a queue's limits without a deploy",
      request: { params, body: jsonBody(limitsSchema) },
      responses,
    }),
    async (c) =>
      c.json(await controlQueue(c.req.valid("param").name, { override: readLimits(c.req.valid("json")) }), 200),
  );
}
