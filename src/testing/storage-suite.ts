import { deepStrictEqual, ok } from "node:assert";
import type { UIMessage } from "ai";
import type { TranscriptChange } from "../chat/history/changes.ts";
import type { TranscriptStorage } from "../chat/storage/port.ts";

const message = (id: string, text = id): UIMessage => ({ id, role: "user", parts: [{ type: "text", text }] });
const put = (id: string, text?: string): TranscriptChange => ({ op: "put", message: message(id, text) });
const puts = (...ids: string[]) => ids.map((id) => put(id));

/** One chat in a storage, under an id of its own. */
function chatIn(storage: TranscriptStorage, prefix = "chat") {
  const chat = { chatId: `${prefix}-${crypto.randomUUID()}`, agent: "suite" };
  async function all(limit = 500): Promise<UIMessage[]> {
    let messages: UIMessage[] = [];
    for (let cursor: string | undefined, pages = 0; ; pages++) {
      const page = await storage.load({ ...chat, limit, cursor });
      ok(page.messages.length <= limit, `load() gave ${page.messages.length} messages for a limit of ${limit}.`);
      ok(pages < 1000, "load() never gave a last page: nextCursor must be null there.");
      messages = [...page.messages, ...messages];
      if (!page.nextCursor) return messages;
      cursor = page.nextCursor;
    }
  }
  return {
    all,
    page: (limit: number, agent = chat.agent) => storage.load({ ...chat, agent, limit }),
    save: (changes: TranscriptChange[], erased = false) => storage.save({ ...chat, owner: "alice", changes, erased }),
    has: async (...ids: string[]) =>
      deepStrictEqual(
        (await all()).map(({ id }) => id),
        ids,
      ),
  };
}

const CHECKS: Record<string, (storage: TranscriptStorage) => Promise<void>> = {
  "a chat that it does not have is empty": (storage) => chatIn(storage).has(),

  async "put adds at the end, whatever the ids"(storage) {
    const chat = chatIn(storage);
    await chat.save(puts("c", "a"));
    await chat.save(puts("b"));
    await chat.has("c", "a", "b");
  },

  async "put replaces a message in its place"(storage) {
    const chat = chatIn(storage);
    await chat.save([...puts("a", "b"), put("a", "changed")]);
    deepStrictEqual(await chat.all(), [message("a", "changed"), message("b")]);
  },

  async "remove and truncate take what they name, and ignore what is not there"(storage) {
    const chat = chatIn(storage);
    await chat.save([...puts("a", "b", "c", "d", "e"), { op: "remove", id: "b" }, { op: "truncate", afterId: "d" }]);
    await chat.save([{ op: "remove", id: "unknown" }, { op: "truncate", afterId: "unknown" }, put("b")]);
    await chat.has("a", "c", "d", "b");
    await chat.save([{ op: "truncate", afterId: null }, put("z")]);
    await chat.has("z");
  },

  async "a save that is repeated changes nothing"(storage) {
    const chat = chatIn(storage);
    const changes: TranscriptChange[] = [
      ...puts("a", "b", "c"),
      { op: "truncate", afterId: "a" },
      ...puts("d", "e"),
      { op: "remove", id: "d" },
    ];
    await chat.save(changes);
    await chat.save(changes);
    await chat.save([...changes, put("f")]);
    await chat.has("a", "e", "f");
  },

  async "chats are kept apart, even with the same message ids"(storage) {
    const [first, second] = [chatIn(storage), chatIn(storage, `it's "100%"; -- é`)];
    await first.save(puts("a", "b", "c"));
    await second.save([...puts("b", "a", "c"), { op: "remove", id: "c" }, { op: "truncate", afterId: "b" }]);
    await second.has("b");
    await second.save([{ op: "truncate", afterId: null }]);
    await first.has("a", "b", "c");
  },

  async "load gives the newest page first, and 100 changes fit in one save"(storage) {
    const chat = chatIn(storage);
    const ids = Array.from({ length: 100 }, (_, index) => `m${index}`);
    await chat.save(puts(...ids));
    deepStrictEqual((await chat.page(3)).messages.at(-1), message("m99"));
    deepStrictEqual(
      await chat.all(7),
      ids.map((id) => message(id)),
    );
  },

  async "load gives the owner, without which no token for the agent could open the chat"(storage) {
    const chat = chatIn(storage);
    await chat.save(puts("a"));
    deepStrictEqual((await chat.page(10)).owner, "alice");
  },

  async "load gives the chat's agent, or nothing, to another agent"(storage) {
    const chat = chatIn(storage);
    await chat.save(puts("a"));
    const page = await chat.page(10, "other");
    ok(page.messages.length === 0 || page.agent === "suite", "Another agent could take the chat for its own.");
  },

  async "a message comes back whole"(storage) {
    const chat = chatIn(storage);
    const reply: UIMessage = {
      id: "a",
      role: "assistant",
      metadata: { nested: [1.5, null, true] },
      parts: [
        { type: "reasoning", text: "Hm.", providerMetadata: { anthropic: { signature: "abc==" } } },
        { type: "tool-refund", toolCallId: "1", state: "output-available", input: { amount: 5 }, output: "done" },
        { type: "text", text: `'"\\ \0 \n é 😀 \ud800` },
      ],
    };
    await chat.save([{ op: "put", message: reply }]);
    deepStrictEqual(await chat.all(), [reply]);
  },

  async "a message of 8 MiB is kept, and can be replaced"(storage) {
    const chat = chatIn(storage);
    const text = `${"😀".repeat(300_000)}x`.repeat(6).padEnd(4_750_000, "y");
    await chat.save([put("a", text), put("b")]);
    ok(
      JSON.stringify(await chat.all()) === JSON.stringify([message("a", text), message("b")]),
      "It came back changed.",
    );
    await chat.save([put("a", "short")]);
    deepStrictEqual(await chat.all(), [message("a", "short"), message("b")]);
  },
};

/**
 * What Stint relies on in a `TranscriptStorage`, as tests for any runner:
 * `for (const { name, run } of transcriptStorageTests(() => storage)) test(name, run)`.
 */
export function transcriptStorageTests(
  storage: () => TranscriptStorage | Promise<TranscriptStorage>,
): { name: string; run(): Promise<void> }[] {
  return Object.entries(CHECKS).map(([name, check]) => ({ name, run: async () => check(await storage()) }));
}
