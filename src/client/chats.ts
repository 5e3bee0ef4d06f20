import type { UIMessage } from "ai";
import type { Body, CallOptions, Http, Query } from "./http.ts";
import { type Page, pages } from "./pages.ts";

export function chatsApi(http: Http) {
  return {
    /** Ahead of its first message. */
    create: (body: Body<"POST /v1/chats">, call?: CallOptions) =>
      http.json("POST /v1/chats", [], { ...call, body, repeatable: body.id !== undefined }),

    retrieve: (id: string, call?: CallOptions) => http.json("GET /v1/chats/{chatId}", [id], call),

    /** Newest first. Lists may lag by a second or two. */
    list: (query: Query<"GET /v1/chats"> = {}, call?: CallOptions) =>
      pages((cursor) => http.json("GET /v1/chats", [], { ...call, query: { ...query, cursor } }), query.cursor),

    /** Awaited, it is the newest page, oldest first. Iterated, it goes back from the newest message to the first. */
    messages: <Message extends UIMessage = UIMessage>(
      id: string,
      query: Query<"GET /v1/chats/{chatId}/messages"> = {},
      call?: CallOptions,
    ) =>
      pages(
        (cursor) =>
          http.json("GET /v1/chats/{chatId}/messages", [id], { ...call, query: { ...query, cursor } }) as Promise<
            Page<Message> & { queued: Message[] }
          >,
        query.cursor,
        (messages) => messages.toReversed(),
      ),

    /** Not retried: a second try could stop the next turn. */
    stop: (id: string, call?: CallOptions) => http.json("POST /v1/chats/{chatId}/stop", [id], call),

    trace: (id: string, query: Query<"GET /v1/chats/{chatId}/trace"> = {}, call?: CallOptions) =>
      pages(
        (cursor) => http.json("GET /v1/chats/{chatId}/trace", [id], { ...call, query: { ...query, cursor } }),
        query.cursor,
      ),
  };
}
