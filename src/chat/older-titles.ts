import { StintError } from "../engine/stint-error.ts";
import { report } from "../platform/env.ts";
import { mapFew } from "../platform/in-order.ts";
import { OPERATOR } from "../platform/principal.ts";
import { findUntitled, setTitle } from "../traces/chat-titles.ts";
import { callChat } from "./calls.ts";

/** Gives the trace store the titles of some of the chats that it listed before chats had titles, newest first. */
export async function titleOlderChats(limit: number): Promise<void> {
  await mapFew(await findUntitled(limit), async (id) => {
    try {
      await setTitle(id, (await callChat(id, (chat) => chat.read(OPERATOR))).title);
    } catch (error) {
      if (error instanceof StintError && error.code === "chat_not_found") await setTitle(id, null);
      else report(`could not read the title of chat ${id}`, error);
    }
  });
}
