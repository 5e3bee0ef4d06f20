import { createRoute, type OpenAPIHono, z } from "@hono/zod-openapi";
import type { Authenticated } from "../auth/authenticate.ts";
import { idempotencyHeaders, idFor } from "../auth/idempotency.ts";
import { jsonBody, pageOf, responds } from "../platform/http.ts";
import { listQuery } from "../traces/resources.ts";
import { alerts, createDestination, rotateSecret, testDestination } from "./api.ts";
import {
  changeDestinationBody,
  createDestinationBody,
  destinationResource,
  destinationWithSecret,
  testResult,
} from "./resources.ts";

const params = z.object({ id: z.string().trim().max(200) });
const responses = responds("The destination", destinationResource);
const withSecret = responds("The destination, and its secret if it is a webhook", destinationWithSecret);

export function addAlertRoutes(api: OpenAPIHono<Authenticated>): void {
  api.openapi(
    createRoute({
      method: "post",
      path: "/v1/alerts/destinations",
      summary: "Create a destination for alerts",
      request: { headers: idempotencyHeaders, body: jsonBody(createDestinationBody) },
      responses: withSecret,
    }),
    async (c) =>
      c.json(await createDestination(c.req.valid("json"), await idFor(c, "dest"), await idFor(c, "webhook_seed")), 200),
  );

  api.openapi(
    createRoute({
      method: "get",
      path: "/v1/alerts/destinations",
      summary: "List destinations, with the state of their deliveries",
      request: { query: listQuery },
      responses: responds("A page of destinations", pageOf(destinationResource)),
    }),
    async (c) => c.json(await alerts.list(c.req.valid("query")), 200),
  );

  api.openapi(
    createRoute({
      method: "get",
      path: "/v1/alerts/destinations/{id}",
      summary: "Read a destination",
      request: { params },
      responses,
    }),
    async (c) => c.json(await alerts.retrieve(c.req.valid("param").id), 200),
  );

  api.openapi(
    createRoute({
      method: "patch",
      path: "/v1/alerts/destinations/{id}",
      summary: "Change, pause or resume a destination",
      request: { params, body: jsonBody(changeDestinationBody) },
      responses,
    }),
    async (c) => c.json(await alerts.update(c.req.valid("param").id, c.req.valid("json")), 200),
  );

  api.openapi(
    createRoute({
      method: "delete",
      path: "/v1/alerts/destinations/{id}",
      summary: "Delete a destination, and what is waiting for it",
      request: { params },
      responses: responds("It is gone", params),
    }),
    async (c) => {
      await alerts.delete(c.req.valid("param").id);
      return c.json(c.req.valid("param"), 200);
    },
  );

  api.openapi(
    createRoute({
      method: "post",
      path: "/v1/alerts/destinations/{id}/test",
      summary: "Send a test message now",
      request: { params, headers: idempotencyHeaders },
      responses: responds("Whether the destination took it", testResult),
    }),
    async (c) => c.json(await testDestination(c.req.valid("param").id, await idFor(c, "msg")), 200),
  );

  api.openapi(
    createRoute({
      method: "post",
      path: "/v1/alerts/destinations/{id}/rotate-secret",
      summary: "Give a webhook a new secret. The one before it signs too for a day",
      request: { params, headers: idempotencyHeaders },
      responses: withSecret,
    }),
    async (c) => c.json(await rotateSecret(c.req.valid("param").id, await idFor(c, "webhook_seed")), 200),
  );
}
