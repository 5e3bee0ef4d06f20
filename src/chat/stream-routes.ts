import { createRoute, type OpenAPIHono, z } from "@hono/zod-openapi";
import { type Authenticated, requireUpgrade } from "../auth/authenticate.ts";
import { connectAs } from "../auth/connect.ts";
import { mayUseChat, type Principal, requireChat } from "../auth/principal.ts";
import { jsonBody, refusals } from "../platform/http.ts";
import type { Visitor } from "./audience.ts";
import { agents } from "./definition.ts";
import { identifier, relevantMessages, sendBody } from "./requests.ts";
import { streamEvents } from "./sse.ts";

const params = z.object({ agent: z.string(), chatId: identifier });
const events = {
  200: { description: "The AI SDK's UI message stream", content: { "text/event-stream": { schema: z.string() } } },
  ...refusals,
};

/** A first check, so that a token for some other chat wakes nothing. The object checks again, knowing the owner. */
function visitorOf(principal: Principal, agent: string, chatId: string): Visitor {
  const chat = { id: chatId, agent };
  requireChat(principal, mayUseChat(principal, "read", chat) ? "read" : "write", chat);
  return { principal, chatId, agent: agents.get(agent).id };
}

/** The routes that the AI SDK's stock transports speak. */
export function addStreamRoutes(api: OpenAPIHono<Authenticated>): void {
  api.openapi(
    createRoute({
      method: "post",
      path: "/v1/agents/{agent}/chat",
      summary: "Send a message or answers, and stream the reply",
      request: { params: params.pick({ agent: true }), body: jsonBody(sendBody.extend({ id: identifier })) },
      responses: events,
    }),
    (c) => {
      const body = c.req.valid("json");
      const { id, trigger, messageId, clientData } = body;
      const frame = { type: "send", trigger, messageId, messages: relevantMessages(body), body: { clientData } };
      return streamEvents(visitorOf(c.var.principal, c.req.valid("param").agent, id), frame) as never;
    },
  );

  api.openapi(
    createRoute({
      method: "get",
      path: "/v1/agents/{agent}/chat/{chatId}/stream",
      summary: "Replay the current reply from its start, then follow it",
      request: { params },
      responses: { ...events, 204: { description: "There is nothing to resume" } },
    }),
    (c) => {
      const { agent, chatId } = c.req.valid("param");
      return streamEvents(visitorOf(c.var.principal, agent, chatId), { type: "resume" }) as never;
    },
  );

  api.openapi(
    createRoute({
      method: "get",
      path: "/v1/agents/{agent}/chat/{chatId}/ws",
      summary: "Open a WebSocket for the AI SDK's WebSocketChatTransport",
      request: { params, query: z.object({ token: z.string().optional() }) },
      responses: { 101: { description: "The socket is open" }, ...refusals },
    }),
    (c) => {
      const { agent, chatId } = c.req.valid("param");
      const visitor = visitorOf(c.var.principal, agent, chatId);
      requireUpgrade(c.req.raw);
      return connectAs("StintChat", chatId, visitor) as never;
    },
  );
}
