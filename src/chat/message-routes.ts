import { createRoute, type OpenAPIHono, z } from "@hono/zod-openapi";
import type { Authenticated } from "../auth/authenticate.ts";
import { idempotencyHeaders, idFor } from "../auth/idempotency.ts";
import { anyJson, jsonBody, pageOf, responds } from "../platform/http.ts";
import { messagesQuery, readMessages, replaceTranscript, toAppend } from "./api.ts";
import { appendAndWait } from "./ask.ts";
import { callChat } from "./calls.ts";
import type { TranscriptChange } from "./history/changes.ts";
import { actionBody, identifier, readAction } from "./requests.ts";
import { appendBody, changesBody, chatResource, transcriptBody } from "./resources.ts";

const params = z.object({ chatId: identifier });
const headers = z.object({
  "idempotency-key": identifier.optional().describe("Makes a repeat of the request harmless"),
});

const appended = z.object({
  messageId: z.string(),
  replyId: z.string().nullable(),
  queued: z.boolean(),
  text: z.string().optional().describe("With `wait`: the text of the reply's last step"),
  message: anyJson.optional().describe("With `wait`: the reply"),
});

/** Reading and changing a transcript. */
export function addMessageRoutes(api: OpenAPIHono<Authenticated>): void {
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
      path: "/v1/chats/{chatId}/messages",
      summary: "Append a message from the server, with or without a reply",
      request: {
        params,
        body: jsonBody(
          appendBody.extend({
            wait: z.boolean().optional().describe("Ask for a reply, and wait up to 5 minutes for it"),
          }),
        ),
      },
      responses: responds("The message is stored", appended),
    }),
    async (c) => {
      const { chatId } = c.req.valid("param");
      const { wait, ...body } = c.req.valid("json");
      const request = { ...toAppend(chatId, { ...body, reply: wait || body.reply }), by: c.var.principal };
      if (!wait) return c.json(await callChat(chatId, (chat) => chat.append(request)), 200);
      const { text, message } = await appendAndWait(chatId, request);
      return c.json(
        { messageId: request.message.id, replyId: message.id, queued: false, text, message } as z.infer<
          typeof appended
        >,
        200,
      );
    },
  );

  api.openapi(
    createRoute({
      method: "post",
      path: "/v1/chats/{chatId}/actions",
      summary: "Undo, edit, regenerate, or carry out one of the agent's own actions",
      request: { params, headers, body: jsonBody(actionBody) },
      responses: responds("What onAction returned, and the chat", z.object({ result: anyJson, chat: chatResource })),
    }),
    async (c) => {
      const request = readAction(c.req.valid("json"), c.req.valid("header")["idempotency-key"]);
      const done = await callChat(c.req.valid("param").chatId, (chat) => chat.act(c.var.principal, request));
      return c.json(done as { result: unknown; chat: typeof done.chat }, 200);
    },
  );

  api.openapi(
    createRoute({
      method: "post",
      path: "/v1/chats/{chatId}/history",
      summary: "Put, remove or truncate messages: all of the changes, or none",
      request: { params, headers: idempotencyHeaders, body: jsonBody(changesBody) },
      responses: responds("The chat", chatResource),
    }),
    async (c) => {
      const changes = c.req.valid("json").changes as TranscriptChange[];
      const key = await idFor(c, "request");
      return c.json(await callChat(c.req.valid("param").chatId, (chat) => chat.changeHistory(changes, key)), 200);
    },
  );

  api.openapi(
    createRoute({
      method: "post",
      path: "/v1/chats/{chatId}/transcript",
      summary: "Replace the transcript with these messages, or else with what the agent's storage holds",
      request: { params, headers: idempotencyHeaders, body: jsonBody(transcriptBody) },
      responses: responds("The chat", chatResource),
    }),
    async (c) => {
      return c.json(
        await replaceTranscript(c.req.valid("param").chatId, c.req.valid("json").messages, await idFor(c, "request")),
        200,
      );
    },
  );
}
