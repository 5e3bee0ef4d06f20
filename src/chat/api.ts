import { z } from "@hono/zod-openapi";
import type { UIMessage } from "ai";
import { OPERATOR, type Principal } from "../auth/principal.ts";
import { randomId } from "../engine/ids.ts";
import { type Json, toJson } from "../engine/json.ts";
import { currentScope } from "../engine/scope.ts";
import { journaled, newId } from "../engine/step.ts";
import { StintError } from "../engine/stint-error.ts";
import { type Page, pageQuery, readCursor } from "../platform/http.ts";
import { checkInput } from "../platform/input.ts";
import { NOBODY, ownerOf } from "../platform/owner.ts";
import { describeErasure, type ErasureResource } from "../tasks/erasure.ts";
import { type ChatCost, readChatCost } from "../traces/costs.ts";
import { listChats } from "../traces/lists.ts";
import { readChatTrace } from "../traces/reading.ts";
import { chatTraceQuery, listQuery, type SpanResource } from "../traces/resources.ts";
import type { Append, Appended } from "./append.ts";
import { callChat, commandChat } from "./calls.ts";
import { agents } from "./definition.ts";
import { type Feedback, type FeedbackResource, feedbackBody } from "./feedback.ts";
import type { BuiltInAction } from "./history/built-in.ts";
import type { TranscriptChange } from "./history/changes.ts";
import { type NewMessage, toMessage } from "./message/given.ts";
import { titleOlderChats } from "./older-titles.ts";
import { actionBody, checkClientDataSize, identifier, readAction } from "./requests.ts";
import {
  appendBody,
  type ChatResource,
  type ChatSummary,
  changesBody,
  chatListQuery,
  createChatBody,
  readDetails,
  transcriptBody,
  updateChatBody,
} from "./resources.ts";

export const messagesQuery = pageQuery(100, 1000);

export interface Paging {
  limit?: number;
  cursor?: string;
}

export interface MessagePage extends Page<UIMessage> {
  /** On the newest page: messages that are stored, and waiting for their turn. */
  queued: UIMessage[];
}

export interface ChatSettings {
  title?: string | null;
  tags?: string[];
  /** Whoever can read the chat can read this. */
  metadata?: Record<string, unknown>;
  /** When it is erased, as by `chats.delete()`. */
  expiresAt?: Date | string | null;
}

export interface AppendOptions extends NewMessage {
  /** Has the agent answer it. The role is then "user". */
  reply?: boolean;
  clientData?: unknown;
  /** Creates the chat with this agent, if it does not exist. */
  agent?: string;
}

export async function deleteChat(id: string): Promise<ErasureResource> {
  return describeErasure(id, await callChat(id, (chat) => chat.erase()));
}

export function createChat(given: z.infer<typeof createChatBody>): Promise<ChatResource> {
  const { id = newId("chat", JSON.stringify(given)), agent, owner, ...details } = given;
  return commandChat(id, (chat) => chat.create({ agent: agents.get(agent).id, owner }, readDetails(details)));
}

export function readMessages(principal: Principal, id: string, { limit, cursor }: z.infer<typeof messagesQuery>) {
  const before = cursor === undefined ? undefined : readCursor(cursor, z.number().int().positive());
  return callChat(id, (chat) => chat.messages(principal, before, limit));
}

/** A token that may read an agent's chats lists its own subject's. */
export async function findChats(
  principal: Principal,
  { agent, ...query }: z.infer<typeof chatListQuery>,
): Promise<Page<ChatSummary>> {
  // The cron trigger does this too, but a list that is asked for first should have its titles.
  await titleOlderChats(query.limit);
  const asked = agent === undefined ? undefined : [agent];
  if (principal.role) return listChats({ ...query, agents: asked }) as Promise<Page<ChatSummary>>;

  const owner = principal.auth.subject;
  const allowed = principal.scopes?.read?.agents?.filter((id) => asked?.includes(id) ?? true) ?? [];
  if (owner === null || allowed.length === 0 || (query.owner ?? owner) !== owner) {
    const message =
      "A public token lists only its own subject's chats, with the scope { read: { agents: [id] } }. For others, use the secret key or an API key.";
    throw new StintError("forbidden", message);
  }
  return listChats({ ...query, owner, agents: allowed }) as Promise<Page<ChatSummary>>;
}

export function toAppend(
  chatId: string,
  { reply = false, clientData, agent, ...given }: z.infer<typeof appendBody>,
): Append {
  checkClientDataSize(clientData);
  const scope = currentScope();
  const role = given.role ?? (reply ? "user" : "assistant");
  const message = toMessage({ ...given, role }, () => newId("msg", JSON.stringify([chatId, given])));
  return {
    type: "append",
    message,
    reply,
    clientData,
    agent: agent && agents.get(agent).id,
    auth: scope ? ownerOf(scope).auth : NOBODY,
  };
}

export function replaceTranscript(id: string, messages: UIMessage[] | undefined, key: string): Promise<ChatResource> {
  const changes = messages && [
    { op: "truncate", afterId: null } as const,
    ...messages.map((message) => ({ op: "put", message }) as const),
  ];
  return commandChat(id, (chat) => chat.changeHistory(changes, key));
}

/** Inside a step, a retry that asks for the same again gets the same key. */
function requestKey(...about: unknown[]): string {
  return currentScope() ? newId("request", JSON.stringify(about)) : randomId("request");
}

export const chats = {
  /** Binds an id to an agent and an owner ahead of the first message. */
  create: (options: { id?: string; agent: string; owner?: string } & ChatSettings): Promise<ChatResource> =>
    journaled("chats.create", () => createChat(checkInput(createChatBody, toJson(options)))),

  retrieve: (id: string): Promise<ChatResource> =>
    journaled("chats.retrieve", () => callChat(id, (chat) => chat.read(OPERATOR))),

  /** Sets the fields that are given. Null clears a deadline, or goes back to the title from its first message. */
  update: (id: string, settings: ChatSettings): Promise<ChatResource> =>
    journaled("chats.update", () =>
      callChat(id, (chat) => chat.update(readDetails(checkInput(updateChatBody, toJson(settings))))),
    ),

  stop: (id: string): Promise<ChatResource> =>
    journaled("chats.stop", () => callChat(id, (chat) => chat.stop(OPERATOR))),

  /** Stops it for good. It can still be read. */
  close: (id: string): Promise<ChatResource> => journaled("chats.close", () => callChat(id, (chat) => chat.close())),

  /** Stops it, and removes it with its subtasks and traces. Names those that it did not await, which finish first. */
  delete: (id: string): Promise<ErasureResource> => journaled("chats.delete", () => deleteChat(id)),

  /** Newest first, from the trace store, which may lag by a second or two. */
  list: (
    query: Paging & { owner?: string; agent?: string; tag?: string; q?: string } = {},
  ): Promise<Page<ChatSummary>> => journaled("chats.list", () => findChats(OPERATOR, checkInput(chatListQuery, query))),

  /** Its spans and its subtasks'. `turn` is the id of an assistant message. */
  trace: (id: string, query: Paging & { turn?: string } = {}): Promise<Page<SpanResource>> =>
    journaled("chats.trace", async () => {
      await callChat(id, (chat) => chat.read(OPERATOR));
      return readChatTrace(id, checkInput(chatTraceQuery, query));
    }),

  /** What its model calls used, in all and for each turn. */
  cost: (id: string, paging: Paging = {}): Promise<ChatCost> =>
    journaled("chats.cost", async () => {
      await callChat(id, (chat) => chat.read(OPERATOR));
      return readChatCost(id, checkInput(listQuery, paging));
    }),

  /** The newest page, oldest first. Its `nextCursor` leads to older ones. */
  messages: (id: string, paging: Paging = {}): Promise<MessagePage> =>
    journaled("chats.messages", async () =>
      new Response(await readMessages(OPERATOR, id, checkInput(messagesQuery, paging))).json<MessagePage>(),
    ),

  /** Adds a message, after the turn in progress if there is one. It does not wait for a reply. */
  append: (id: string, message: AppendOptions): Promise<Appended> =>
    journaled("chats.append", () => {
      const request = toAppend(id, checkInput(appendBody, toJson(message)));
      return commandChat(id, (chat) => chat.append(request));
    }),

  /** Undo, edit, regenerate, or one of the agent's own actions. */
  act: (
    id: string,
    action: BuiltInAction | { type: string; [field: string]: unknown },
    { clientData, idempotencyKey }: { clientData?: unknown; idempotencyKey?: string } = {},
  ): Promise<{ result: Json; chat: ChatResource }> =>
    journaled("chats.act", () => {
      const scope = currentScope();
      const request = readAction(
        checkInput(actionBody, toJson({ ...action, clientData })),
        idempotencyKey ?? requestKey(id, action),
      );
      return commandChat(id, (chat) => chat.act({ ...OPERATOR, auth: scope ? ownerOf(scope).auth : NOBODY }, request));
    }),

  /** The operator's thumbs up or down on an assistant message. It replaces any earlier one. */
  setFeedback: (id: string, messageId: string, feedback: Feedback): Promise<FeedbackResource> =>
    journaled("chats.setFeedback", () =>
      callChat(id, (chat) =>
        chat.setFeedback(OPERATOR, checkInput(identifier, messageId), checkInput(feedbackBody, feedback)),
      ),
    ),

  removeFeedback: (id: string, messageId: string): Promise<FeedbackResource> =>
    journaled("chats.removeFeedback", () =>
      callChat(id, (chat) => chat.setFeedback(OPERATOR, checkInput(identifier, messageId), null)),
    ),

  /** The operator's own. `scores.list()` has everyone's. */
  feedback: (id: string): Promise<{ data: FeedbackResource[] }> =>
    journaled("chats.feedback", () => callChat(id, (chat) => chat.feedback(OPERATOR))),

  /** Makes all of the changes, or none. */
  changeHistory: (id: string, changes: TranscriptChange[]): Promise<ChatResource> =>
    journaled("chats.changeHistory", () => {
      const checked = checkInput(changesBody, toJson({ changes })).changes as TranscriptChange[];
      const key = requestKey(id, checked);
      return commandChat(id, (chat) => chat.changeHistory(checked, key));
    }),

  /** Replaces the whole transcript with these messages, or else with what the agent's storage holds. */
  loadTranscript: (id: string, messages?: UIMessage[]): Promise<ChatResource> =>
    journaled("chats.loadTranscript", () => {
      const checked = checkInput(transcriptBody, toJson({ messages })).messages;
      return replaceTranscript(id, checked, requestKey(id, checked));
    }),
};
