import { createRoute, type OpenAPIHono, z } from "@hono/zod-openapi";
import { answerBody, approvalResource } from "../approvals/resources.ts";
import type { Authenticated } from "../auth/authenticate.ts";
import { idempotencyHeaders, idFor } from "../auth/idempotency.ts";
import { requireRole } from "../auth/principal.ts";
import { jsonBody, pageOf, responds } from "../platform/http.ts";
import { erasureResource } from "../tasks/erasure.ts";
import { createChat, deleteChat, findChats } from "./api.ts";
import { answerChatApproval, callChat } from "./calls.ts";
import { identifier } from "./requests.ts";
import { chatListQuery, chatResource, chatSummary, createChatBody, readDetails, updateChatBody } from "./resources.ts";

const params = z.object({ chatId: identifier });

export function addChatRoutes(api: OpenAPIHono<Authenticated>): void {
  api.openapi(
    createRoute({
      method: "post",
      path: "/v1/chats",
      summary: "Create a chat ahead of its first message",
      request: { headers: idempotencyHeaders, body: jsonBody(createChatBody) },
      responses: responds("The chat", chatResource),
    }),
    async (c) => c.json(await createChat({ id: await idFor(c, "chat"), ...c.req.valid("json") }), 200),
  );

  api.openapi(
    createRoute({
      method: "get",
      path: "/v1/chats",
      summary: "List chats, newest first",
      request: { query: chatListQuery },
      responses: responds("A page of chats", pageOf(chatSummary)),
    }),
    async (c) => c.json(await findChats(c.var.principal, c.req.valid("query")), 200),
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
      return c.json(await callChat(chatId, (chat) => chat.read(c.var.principal)), 200);
    },
  );

  api.openapi(
    createRoute({
      method: "patch",
      path: "/v1/chats/{chatId}",
      summary: "Set a chat's title, tags, metadata or deadline",
      request: { params, body: jsonBody(updateChatBody) },
      responses: responds("The chat", chatResource),
    }),
    async (c) => {
      const details = readDetails(c.req.valid("json"));
      if (details.expiresAt != null) requireRole(c.var.principal, "admin", "set when an existing chat is erased");
      return c.json(await callChat(c.req.valid("param").chatId, (chat) => chat.update(details)), 200);
    },
  );

  api.openapi(
    createRoute({
      method: "delete",
      path: "/v1/chats/{chatId}",
      summary: "Stop a chat, and erase it with its subtasks and traces",
      request: { params },
      responses: responds("It is gone", erasureResource),
    }),
    async (c) => c.json(await deleteChat(c.req.valid("param").chatId), 200),
  );

  api.openapi(
    createRoute({
      method: "post",
      path: "/v1/chats/{chatId}/close",
      summary: "Stop a chat for good. It can still be read",
      request: { params },
      responses: responds("The chat", chatResource),
    }),
    async (c) => c.json(await callChat(c.req.valid("param").chatId, (chat) => chat.close(c.var.principal)), 200),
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
      return c.json(await callChat(chatId, (chat) => chat.stop(c.var.principal)), 200);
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
      return c.json(await answerChatApproval(c.var.principal, chatId, answer), 200);
    },
  );
}
