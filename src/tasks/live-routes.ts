import { createRoute, type OpenAPIHono, z } from "@hono/zod-openapi";
import { type Authenticated, requireUpgrade } from "../auth/authenticate.ts";
import { connectAs } from "../auth/connect.ts";
import { refusals } from "../platform/http.ts";
import { EventRelay } from "../platform/sockets.ts";
import type { RunEvent } from "./feed.ts";
import { permittedRun } from "./run-routes.ts";

const position = z.coerce.number().int().min(0);
const params = z.object({ id: z.string().trim() });
const query = z.object({ after: position.default(0).describe("The position of the last stream event that you have") });

/** Following a run: its status, metadata and streams, until it ends. */
export function addLiveRoutes(api: OpenAPIHono<Authenticated>): void {
  api.openapi(
    createRoute({
      method: "get",
      path: "/v1/runs/{id}/ws",
      summary: "Follow a run over a WebSocket",
      request: { params, query: query.extend({ token: z.string().optional() }) },
      responses: { 101: { description: "The socket is open" }, ...refusals },
    }),
    async (c) => {
      const { id } = c.req.valid("param");
      await permittedRun(c.var.principal, "read", id);
      requireUpgrade(c.req.raw);
      return connectAs("StintRun", id, { principal: c.var.principal, after: c.req.valid("query").after }) as never;
    },
  );

  api.openapi(
    createRoute({
      method: "get",
      path: "/v1/runs/{id}/events",
      summary: "Follow a run as server-sent events",
      request: { params, query, headers: z.object({ "last-event-id": position.optional() }) },
      responses: {
        200: { description: "Events", content: { "text/event-stream": { schema: z.string() } } },
        ...refusals,
      },
    }),
    async (c) => {
      const after = c.req.valid("header")["last-event-id"] ?? c.req.valid("query").after;
      const { id } = c.req.valid("param");
      await permittedRun(c.var.principal, "read", id);
      const upgraded = await connectAs("StintRun", id, { principal: c.var.principal, after });
      const socket = upgraded.webSocket;
      if (!socket) return upgraded as never;

      const relay = new EventRelay(socket);
      socket.addEventListener("message", ({ data }) => {
        const event: RunEvent = JSON.parse(data as string);
        relay.send(data as string, event.type === "stream" ? event.position : undefined);
      });
      socket.addEventListener("close", () => relay.end());
      socket.addEventListener("error", () => relay.end());
      return c.body(relay.body, 200, { "content-type": "text/event-stream", "cache-control": "no-cache" }) as never;
    },
  );
}
