import * as z from "zod";
import { requireUpgrade } from "../../auth/authenticate.ts";
import { connectAs } from "../../auth/connect.ts";
import { httpOperation } from "../../capability/operation.ts";
import { receiptsTo } from "../../platform/flow.ts";
import { checkInput } from "../../platform/input.ts";
import { EventRelay } from "../../platform/sockets.ts";
import { permittedRun } from "../control.ts";
import type { RunEvent } from "../feed.ts";
import { runParams as params } from "../resources.ts";

const position = z.coerce.number().int().min(0);
const query = z.object({ after: position.default(0).describe("The position of the last stream event that you have") });
const lastEvent = z.object({ "last-event-id": position.optional() });

/** Following a run: its status, metadata and streams, until it ends. */
export const followOperations = {
  socket: httpOperation({
    route: "GET /v1/runs/{id}/ws",
    summary: "Follow a run over a WebSocket",
    access: { role: "viewer", scope: "read", confined: true },
    params,
    query: query.extend({ token: z.string().optional() }),
    answers: { 101: { description: "The socket is open" } },
    async handle({ params: { id }, input: { after }, principal, request }) {
      await permittedRun(principal, "read", id);
      requireUpgrade(request);
      return connectAs("StintRun", id, { principal, after });
    },
  }),

  events: httpOperation({
    route: "GET /v1/runs/{id}/events",
    summary: "Follow a run as server-sent events",
    access: { role: "viewer", scope: "read", confined: true },
    params,
    query,
    headers: { "last-event-id": "In place of `after`" },
    answers: { 200: { description: "Events", type: "text/event-stream" } },
    async handle({ params: { id }, input, principal, request }) {
      const after = checkInput(lastEvent, Object.fromEntries(request.headers))["last-event-id"] ?? input.after;
      await permittedRun(principal, "read", id);
      const upgraded = await connectAs("StintRun", id, { principal, after, relayed: true as const });
      const socket = upgraded.webSocket;
      if (!socket) return upgraded;

      const relay = new EventRelay(socket);
      const taken = receiptsTo(socket);
      socket.addEventListener("message", ({ data }) => {
        const event: RunEvent = JSON.parse(data as string);
        const id = event.type === "stream" ? event.position : undefined;
        relay.send(data as string, id).then(() => taken(data as string));
      });
      socket.addEventListener("close", () => relay.end());
      socket.addEventListener("error", () => relay.end());
      return new Response(relay.body, {
        headers: { "content-type": "text/event-stream", "cache-control": "no-cache" },
      });
    },
  }),
};
