import { createRoute, type OpenAPIHono, z } from "@hono/zod-openapi";
import type { Authenticated } from "../auth/authenticate.ts";
import { callChat } from "../chat/calls.ts";
import { feedbackBody, feedbackResource } from "../chat/feedback.ts";
import { identifier } from "../chat/requests.ts";
import { jsonBody, pageOf, responds } from "../platform/http.ts";
import { listScores, scoreQuery, scoreResource } from "./scores.ts";

const inChat = z.object({ chatId: identifier });
const params = inChat.extend({ messageId: identifier });

export function addScoreRoutes(api: OpenAPIHono<Authenticated>): void {
  api.openapi(
    createRoute({
      method: "get",
      path: "/v1/scores",
      summary: "List scores, of everything or of a run, a chat or a turn",
      request: { query: scoreQuery },
      responses: responds("A page of scores, newest first", pageOf(scoreResource)),
    }),
    async (c) => c.json(await listScores(c.req.valid("query")), 200),
  );

  api.openapi(
    createRoute({
      method: "get",
      path: "/v1/chats/{chatId}/feedback",
      summary: "Read the caller's own feedback on a chat's messages",
      request: { params: inChat },
      responses: responds("The latest 200, oldest first", z.object({ data: z.array(feedbackResource) })),
    }),
    async (c) => c.json(await callChat(c.req.valid("param").chatId, (chat) => chat.feedback(c.var.principal)), 200),
  );

  api.openapi(
    createRoute({
      method: "put",
      path: "/v1/chats/{chatId}/messages/{messageId}/feedback",
      summary: "Give or change a thumbs up or down on an assistant message",
      request: { params, body: jsonBody(feedbackBody) },
      responses: responds("The feedback", feedbackResource),
    }),
    async (c) => {
      const { chatId, messageId } = c.req.valid("param");
      return c.json(
        await callChat(chatId, (chat) => chat.setFeedback(c.var.principal, messageId, c.req.valid("json"))),
        200,
      );
    },
  );

  api.openapi(
    createRoute({
      method: "delete",
      path: "/v1/chats/{chatId}/messages/{messageId}/feedback",
      summary: "Take feedback back",
      request: { params },
      responses: responds("The feedback, with no rating", feedbackResource),
    }),
    async (c) => {
      const { chatId, messageId } = c.req.valid("param");
      return c.json(await callChat(chatId, (chat) => chat.setFeedback(c.var.principal, messageId, null)), 200);
    },
  );
}
