import { createRoute, type OpenAPIHono, z } from "@hono/zod-openapi";
import { answerBody, approvalResource } from "../approvals/resources.ts";
import type { Authenticated } from "../auth/authenticate.ts";
import { requireOperator } from "../auth/principal.ts";
import { anyJson, jsonBody, type Page, pageOf, responds } from "../platform/http.ts";
import { listChats, readTrace } from "../traces/queries.ts";
import { traceQuery, traceResponses } from "../traces/resources.ts";
import { callChat, createChat, messagesQuery, readMessages } from "./api.ts";
import { identifier } from "./requests.ts";
import { type ChatSummary, chatListQuery, chatResource, chatSummary, createChatBody } from "./resources.ts";
import { chatPath } from "./state.ts";

const params = z.object({ chatId: identifier });

export function addChatRoutes(api: OpenAPIHono<Authenticated>): void {
  api.openapi(
    createRoute({
      method: "post",
      path: "/v1/chats",
      summary: "Create a chat ahead of its first message",
      request: { body: jsonBody(createChatBody) },
      responses: responds("The chat", chatResource),
    }),
    async (c) => {
      requireOperator(c.var.principal, "create a chat ahead of its first message");
      return c.json(await createChat(c.req.valid("json")), 200);
    },
  );

  api.openapi(
    createRoute({
      method: "get",
      path: "/v1/chats",
      summary: "List chats, newest first",
      request: { query: chatListQuery },
      responses: responds("A page of chats", pageOf(chatSummary)),
    }),
    async (c) => {
      requireOperator(c.var.principal, "list chats");
      return c.json((await listChats(c.req.valid("query"))) as Page<ChatSummary>, 200);
    },
  );

  api.openapi(
    createRoute({
      method: "get",
      path: "/v1/chats/{chatId}",
      summary: "Read a chat",
      request: { params },
      responses: responds("The chat", chatResource),
    }),
    async (c) => {
      const { chatId } = c.req.valid("param");
      return c.json(await callChat(chatId, (chat) => chat.read(c.var.principal, chatId)), 200);
    },
  );

  api.openapi(
    createRoute({
      method: "get",
      path: "/v1/chats/{chatId}/messages",
      summary: "Read the newest page of a transcript, oldest first",
      request: { params, query: messagesQuery },
      responses: responds("UI messages", pageOf(anyJson).extend({ queued: z.array(anyJson) })),
    }),
    async (c) => {
      const json = await readMessages(c.var.principal, c.req.valid("param").chatId, c.req.valid("query"));
      return c.body(json, 200, { "content-type": "application/json" }) as never;
    },
  );

  api.openapi(
    createRoute({
      method: "post",
      path: "/v1/chats/{chatId}/stop",
      summary: "Stop the turn in progress",
      request: { params },
      responses: responds("The chat", chatResource),
    }),
    async (c) => {
      const { chatId } = c.req.valid("param");
      return c.json(await callChat(chatId, (chat) => chat.stop(c.var.principal, chatId)), 200);
    },
  );

  api.openapi(
    createRoute({
      method: "post",
      path: "/v1/chats/{chatId}/approvals/{id}",
      summary: "Answer an approval",
      request: { params: params.extend({ id: identifier }), body: jsonBody(answerBody) },
      responses: responds("The approval", approvalResource),
    }),
    async (c) => {
      const { chatId, id } = c.req.valid("param");
      const answer = { id, ...c.req.valid("json") };
      return c.json(await callChat(chatId, (chat) => chat.answerApproval(c.var.principal, chatId, answer)), 200);
    },
  );

  api.openapi(
    createRoute({
      method: "get",
      path: "/v1/chats/{chatId}/trace",
      summary: "Read a chat's trace",
      request: { params, query: traceQuery },
      responses: traceResponses,
    }),
    async (c) => {
      const { chatId } = c.req.valid("param");
      requireOperator(c.var.principal, "read traces");
      await callChat(chatId, (chat) => chat.read(c.var.principal, chatId));
      return c.json(await readTrace(chatPath(chatId), c.req.valid("query")), 200);
    },
  );
}
