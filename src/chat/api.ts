import { z } from "@hono/zod-openapi";
import type { UIMessage } from "ai";
import { OPERATOR, type Principal } from "../auth/principal.ts";
import { randomId } from "../engine/ids.ts";
import { journaled } from "../engine/step.ts";
import { type Answer, callObject } from "../platform/calls.ts";
import { type Page, pageQuery, readCursor } from "../platform/http.ts";
import { checkInput } from "../platform/input.ts";
import { listChats } from "../traces/queries.ts";
import { agents } from "./agent.ts";
import type { StintChat } from "./object.ts";
import { identifier } from "./requests.ts";
import { type ChatResource, type ChatSummary, chatListQuery, createChatBody } from "./resources.ts";

export const messagesQuery = pageQuery(100, 1000);

interface Paging {
  limit?: number;
  cursor?: string;
}

export interface MessagePage extends Page<UIMessage> {
  /** On the newest page: messages that are stored, and waiting for their turn. */
  queued: UIMessage[];
}

export function callChat<T>(id: string, invoke: (chat: StintChat) => Promise<Answer<T>>): Promise<T> {
  return callObject("StintChat", checkInput(identifier, id), invoke);
}

export function createChat({
  id = randomId("chat"),
  agent,
  owner,
}: z.infer<typeof createChatBody>): Promise<ChatResource> {
  return callChat(id, (chat) => chat.create({ id, agent: agents.get(agent).id, owner: owner ?? null }));
}

export function readMessages(principal: Principal, id: string, { limit, cursor }: z.infer<typeof messagesQuery>) {
  const before = cursor === undefined ? undefined : readCursor(cursor, z.number().int().positive());
  return callChat(id, (chat) => chat.messages(principal, id, before, limit));
}

export const chats = {
  /** Binds an id to an agent and an owner ahead of the first message. */
  create: (options: { id?: string; agent: string; owner?: string }): Promise<ChatResource> =>
    journaled("chats.create", () => createChat(checkInput(createChatBody, options))),

  retrieve: (id: string): Promise<ChatResource> =>
    journaled("chats.retrieve", () => callChat(id, (chat) => chat.read(OPERATOR, id))),

  /** The newest page, oldest first. Its `nextCursor` leads to older ones. */
  messages: (id: string, paging: Paging = {}): Promise<MessagePage> =>
    journaled("chats.messages", async () =>
      new Response(await readMessages(OPERATOR, id, checkInput(messagesQuery, paging))).json<MessagePage>(),
    ),

  stop: (id: string): Promise<ChatResource> =>
    journaled("chats.stop", () => callChat(id, (chat) => chat.stop(OPERATOR, id))),

  /** Newest first, from the trace store, which may lag by a second or two. */
  list: (query: Paging & { owner?: string; agent?: string } = {}): Promise<Page<ChatSummary>> =>
    journaled("chats.list", () => listChats(checkInput(chatListQuery, query)) as Promise<Page<ChatSummary>>),
};
