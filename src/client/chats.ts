import type { UIMessage } from "ai";
import { OPERATIONS } from "./api-operations.ts";
import { type Body, type CallOptions, type Http, type OnceOptions, type Query, randomId } from "./http.ts";
import { methods } from "./methods.ts";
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

export function chatsApi(http: Http) {
  const derived = methods(http, OPERATIONS.chats);
  return {
    ...derived,

    /** Ahead of its first message. */
    create: (body: Details<Body<"POST /v1/chats">>, call?: OnceOptions) =>
      derived.create(body as Body<"POST /v1/chats">, call),

    update: (id: string, body: Details<Body<"PATCH /v1/chats/{chatId}">>, call?: CallOptions) =>
      derived.update(id, body as Body<"PATCH /v1/chats/{chatId}">, call),

    /** With the chat's `turnId`, it cannot stop a later turn. */
    stop: (id: string, { turnId, ...call }: { turnId?: string } & CallOptions = {}) =>
      derived.stop(id, { turnId }, call),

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
      derived.changeHistory(id, { changes }, call),

    /** Replaces the transcript with these messages, or else with what the agent's storage holds. */
    loadTranscript: (id: string, messages?: UIMessage[], call?: OnceOptions) =>
      derived.loadTranscript(id, { messages }, call),
  };
}
