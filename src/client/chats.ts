import type { UIMessage } from "ai";
import { type Body, type CallOptions, type Http, type OnceOptions, type Query, randomId } from "./http.ts";
import { type Page, pages } from "./pages.ts";

type Details<Fields> = Omit<Fields, "expiresAt"> & { expiresAt?: Date | string | null };
type Append = Omit<Body<"POST /v1/chats/{chatId}/messages">, "parts"> & { parts?: UIMessage["parts"] };
type HistoryChange =
  | { op: "put"; message: UIMessage }
  | Exclude<Body<"POST /v1/chats/{chatId}/history">["changes"][number], { op: "put" }>;

type ChatAction =
  | { type: "undo"; messageId: string }
  | { type: "regenerate"; messageId?: string }
  | { type: "edit"; messageId: string; text: string; lastMessageId?: string }
  | { type: string; [field: string]: unknown };

export function agentsApi(http: Http) {
  return { list: (call?: CallOptions) => http.json("GET /v1/agents", [], call) };
}

export function chatsApi(http: Http) {
  return {
    /** Ahead of its first message. */
    create: (body: Details<Body<"POST /v1/chats">>, call?: OnceOptions) =>
      http.once("POST /v1/chats", [], {
        ...call,
        body: body as Body<"POST /v1/chats">,
      }),

    update: (id: string, body: Details<Body<"PATCH /v1/chats/{chatId}">>, call?: CallOptions) =>
      http.json("PATCH /v1/chats/{chatId}", [id], {
        ...call,
        body: body as Body<"PATCH /v1/chats/{chatId}">,
        repeatable: true,
      }),

    delete: (id: string, call?: CallOptions) =>
      http.json("DELETE /v1/chats/{chatId}", [id], { ...call, repeatable: true }),

    /** Stops it for good. It can still be read. */
    close: (id: string, call?: CallOptions) =>
      http.json("POST /v1/chats/{chatId}/close", [id], { ...call, repeatable: true }),

    retrieve: (id: string, call?: CallOptions) => http.json("GET /v1/chats/{chatId}", [id], call),

    /** Newest first. Lists may lag by a second or two. */
    list: (query: Query<"GET /v1/chats"> = {}, call?: CallOptions) => http.pages("GET /v1/chats", [], query, call),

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

    /** Adds a message from the server. It is given an id if it has none, so that a retry adds it once. */
    append: (id: string, message: Append, call?: CallOptions) =>
      http.json("POST /v1/chats/{chatId}/messages", [id], {
        ...call,
        body: { ...message, id: message.id ?? randomId() },
        repeatable: true,
      }),

    /** It is given an idempotency key if it has none, so that a retry acts once. */
    act: (
      id: string,
      action: ChatAction,
      {
        clientData,
        idempotencyKey = randomId(),
        signal,
      }: { clientData?: unknown; idempotencyKey?: string } & CallOptions = {},
    ) =>
      http.json("POST /v1/chats/{chatId}/actions", [id], {
        body: { ...action, clientData },
        headers: { "idempotency-key": idempotencyKey },
        repeatable: true,
        signal,
      }),

    /** All of the changes, or none. */
    changeHistory: (id: string, changes: HistoryChange[], call?: OnceOptions) =>
      http.once("POST /v1/chats/{chatId}/history", [id], { ...call, body: { changes } }),

    /** Replaces the transcript with these messages, or else with what the agent's storage holds. */
    loadTranscript: (id: string, messages?: UIMessage[], call?: OnceOptions) =>
      http.once("POST /v1/chats/{chatId}/transcript", [id], { ...call, body: { messages } }),

    /** Thumbs up or down on an assistant message. It replaces the caller's earlier one. */
    setFeedback: (
      id: string,
      messageId: string,
      body: Body<"PUT /v1/chats/{chatId}/messages/{messageId}/feedback">,
      call?: CallOptions,
    ) =>
      http.json("PUT /v1/chats/{chatId}/messages/{messageId}/feedback", [id, messageId], {
        ...call,
        body,
        repeatable: true,
      }),

    removeFeedback: (id: string, messageId: string, call?: CallOptions) =>
      http.json("DELETE /v1/chats/{chatId}/messages/{messageId}/feedback", [id, messageId], {
        ...call,
        repeatable: true,
      }),

    /** The caller's own. */
    feedback: (id: string, call?: CallOptions) => http.json("GET /v1/chats/{chatId}/feedback", [id], call),

    /** Not retried: a second try could stop the next turn. */
    stop: (id: string, call?: CallOptions) => http.json("POST /v1/chats/{chatId}/stop", [id], call),

    /** Await it for the `total`, or iterate over it for the turns. */
    cost: (id: string, query: Query<"GET /v1/chats/{chatId}/cost"> = {}, call?: CallOptions) =>
      http.pages("GET /v1/chats/{chatId}/cost", [id], query, call),

    trace: (id: string, query: Query<"GET /v1/chats/{chatId}/trace"> = {}, call?: CallOptions) =>
      http.pages("GET /v1/chats/{chatId}/trace", [id], query, call),
  };
}
