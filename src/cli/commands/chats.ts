import type { Command } from "commander";
import { stint } from "../connection.ts";
import { printErasure } from "../erasure.ts";
import { state, when } from "../format.ts";
import { json } from "../input.ts";
import { allSpans, printTree } from "../trace.ts";
import { limitOption, list, show, take, tenantColumn } from "../views.ts";

export function addChats(program: Command): void {
  program
    .command("agents")
    .description("list the app's agents")
    .action(() =>
      list("agents", stint().agents.list(), ({ id, description }) => ({ ID: id, DESCRIPTION: description })),
    );

  // Messages need the AI SDK, which is slow to load, so what reads them is imported late.
  program
    .command("chat")
    .description("talk to an agent, and answer its approvals")
    .argument("[agent]", "needless if there is only one")
    .argument("[message]", "send this, print the reply, and end")
    .option("-m, --message <text>", "the same")
    .option("--id <chat>", "continue this chat, or start it under this id")
    .option("--client-data <json>", "sent with each message", json("--client-data"))
    .action(async (agent, message, options) => {
      const { converse } = await import("../chat/conversation.ts");
      await converse({ agent, message, ...options });
    });

  const chats = program
    .command("chats")
    .description("list, search and delete chats, and show their messages and traces");

  chats
    .command("list", { isDefault: true })
    .description("newest first")
    .argument("[words...]", "all must be in the title, id, owner or tags")
    .option("--tenant <id>")
    .option("--agent <id>")
    .option("--owner <subject>")
    .option("--tag <tag>")
    .addOption(limitOption())
    .action((words, { limit, ...filter }) =>
      list(
        "chats",
        take(limit, (page) => stint().chats.list({ ...filter, q: words.join(" ") || undefined, ...page })),
        (chat, _, chats) => ({
          ID: chat.id,
          ...tenantColumn(chat, chats),
          AGENT: chat.agent,
          STATUS: state(chat.status),
          UPDATED: when(chat.updatedAt),
          TITLE: chat.title,
        }),
      ),
    );

  chats
    .command("show <id>")
    .description("its latest messages")
    .addOption(limitOption(50))
    .action(async (id, { limit }) => {
      const messages = (await take(limit, (page) => stint().chats.messages(id, page))).reverse();
      await show(messages, async () => new (await import("../chat/printer.ts")).Printer().history(messages));
    });

  chats
    .command("trace <id>")
    .description("its turns, model calls and tools, as a tree")
    .action((id) => show(allSpans(stint().chats.trace(id)), printTree));

  chats
    .command("delete <id>")
    .description("stop it, and erase it with its subtasks and traces")
    .action((id) => show(stint().chats.delete(id), printErasure));
}
