import { drizzle as d1 } from "drizzle-orm/d1";
import { drizzle as libsql } from "drizzle-orm/libsql/web";
import { convertV4MiniflareOptions, Miniflare } from "miniflare";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { drizzleStorage } from "../../src/drizzle/index.ts";
import { transcriptStorageTests } from "../../src/testing/storage-suite.ts";
import { sharedApp } from "../harness/app.ts";
import { Sqld } from "../harness/sqld.ts";
import { textOf, userMessage } from "../harness/stock-client.ts";
import { watching } from "../harness/watcher.ts";
import { callTool } from "../harness/world.ts";

const sqld = new Sqld();
beforeAll(() => sqld.start());
afterAll(() => sqld.stop());
const app = sharedApp(() => ({ bindings: { TRANSCRIPTS_URL: sqld.url } }));
const storage = drizzleStorage(() => libsql({ connection: { url: sqld.url } }));

describe("the drizzle adapter on libSQL", () => {
  for (const { name, run } of transcriptStorageTests(() => storage)) test(name, run);
});

describe("the drizzle adapter on D1", () => {
  const options = {
    modules: true,
    script: "export default {}",
    compatibilityDate: "2026-12-01",
    cf: false,
    d1Databases: ["DB"],
  };
  const miniflare = new Miniflare({ ...convertV4MiniflareOptions(options), enableDevRegistry: false });
  afterAll(() => miniflare.dispose());
  const onD1 = () => miniflare.getD1Database("DB").then((binding) => drizzleStorage(() => d1(binding)));
  for (const { name, run } of transcriptStorageTests(onD1)) test(name, run);
});

test("the conformance suite fails a storage that only ever appends", async () => {
  const saved = new Map();
  const naive = {
    load: async ({ chatId }) => ({ messages: saved.get(chatId) ?? [] }),
    save: async ({ chatId, changes }) =>
      void saved.set(chatId, [...(saved.get(chatId) ?? []), ...changes.flatMap(({ message }) => message ?? [])]),
  };
  const results = await Promise.allSettled(transcriptStorageTests(() => naive).map(({ run }) => run()));
  expect(results.map(({ status }) => status).filter((status) => status === "rejected")).toHaveLength(8);
});

describe("an agent with a storage", () => {
  const stored = (...replies) => app.chat(replies, { agent: "stored" });
  const say = (text) => ({ messages: [userMessage(text)] });
  const copy = async ({ id }) => (await storage.load({ chatId: id, agent: "stored", limit: 2000 })).messages;
  const copied = async (chat) => expect.poll(() => copy(chat)).toEqual(await chat.messages());
  const seed = (chat, owner, messages) =>
    storage.save({
      chatId: chat.id,
      agent: "stored",
      owner,
      erased: false,
      changes: messages.map((message) => ({ op: "put", message })),
    });

  test("saves every turn, approval and action, and erases its copy with the chat", async () => {
    const chat = await stored(["Hello."], [callTool("refund", { amount: 5 })], ["Refunded."], ["Anew."]);
    const first = say("Hi");
    await chat.send(first);
    await chat.send(say("Refund me"));
    await copied(chat);
    await chat.answer((await chat.read()).pendingApprovals[0].id, { approved: true });
    for (const action of [chat.undoing, () => ({ type: "edit", messageId: first.messages[0].id, text: "Hey" })]) {
      await chat.until("idle");
      await copied(chat);
      await app.call("chats.act", chat.id, await action());
    }
    await expect.poll(async () => (await copy(chat)).map(textOf)).toEqual(["Hey", "Anew."]);
    await app.call("chats.delete", chat.id);
    await expect.poll(() => copy(chat)).toEqual([]);
  });

  test("through an outage and a crash, turns go on and nothing is lost", async () => {
    const [chat, fresh] = [await stored(["One."], ["Two."], ["Three."]), await stored()];
    await chat.send(say("1"));
    await sqld.kill();
    expect((await chat.send(say("2"))).body).toContain("Two.");
    await app.call("chats.act", chat.id, { type: "regenerate" });
    await chat.until("idle");
    // A chat with nothing of its own cannot know whether it has a past.
    expect(await fresh.send(say("Hi"))).toMatchObject({
      status: 503,
      body: { error: { message: expect.stringMatching(/agent's storage/) } },
    });

    await app.crash();
    await sqld.start();
    await app.advance(300_000, chat.address);
    await expect.poll(async () => (await copy(chat)).map(textOf)).toEqual(["1", "One.", "2", "Three."]);
  });

  test("a chat with no history of its own loads it, for a send or for a tab that only watches", async () => {
    const past = Array.from({ length: 1200 }, (_, index) => ({
      ...userMessage(`m${index}`),
      role: index % 2 ? "assistant" : "user",
    }));
    const [sent, watched] = [await stored(["Welcome back."]), await stored()];
    await seed(sent, "alice", past);
    await seed(watched, "alice", past.slice(0, 2));

    await sent.send(say("Me again"));
    expect(
      sent
        .prompts()[0]
        .slice(-2)
        .map(({ content }) => content),
    ).toEqual(["m1199", "Me again"]);
    await expect.poll(async () => (await copy(sent)).length).toBe(1202);
    expect((await watching(app, watched, "stored")).copy()).toMatchObject({
      messages: past.slice(0, 2),
      chat: { owner: "alice" },
    });
  });

  test("a token for the agent cannot open someone else's chat from the storage", async () => {
    const chat = await stored();
    await seed(chat, "alice", [userMessage("Private")]);
    const token = await app.token(
      { read: { agents: ["stored"] }, write: { agents: ["stored"] } },
      { subject: "mallory" },
    );
    expect((await chat.send(say("What did I say?"), token)).status).toBe(403);
    expect((await watching(app, { ...chat, token }, "stored")).frames).toMatchObject([{ code: "forbidden" }]);
    expect(
      (await app.request("POST", "/v1/chats", { body: { id: chat.id, agent: "stored", owner: "mallory" } })).status,
    ).toBe(409);
  });

  test("another agent that shares the storage cannot open it, and DELETE erases it there", async () => {
    const chat = await app.chat([], { agent: "stored-too" });
    await seed(chat, "alice", [userMessage("Private")]);
    expect((await chat.send(say("What did I say?"))).body.error.code).toBe("chat_conflict");
    expect((await app.request("DELETE", chat.path)).status).toBe(200);
    await expect.poll(() => copy(chat)).toEqual([]);
  });

  test("a reply that is larger than a message may be is loaded", async () => {
    const chat = await stored(["Yes."]);
    await seed(chat, "alice", [
      { id: "large", role: "assistant", parts: [{ type: "data-report", data: "x".repeat(9_000_000) }] },
    ]);
    expect((await chat.send(say("Still there?"))).body).toContain("Yes.");
  });

  test("loadTranscript takes on what the storage holds now, and open tabs follow", async () => {
    const chat = await stored(["Hello."]);
    await chat.send(say("Hi"));
    await copied(chat);
    const watcher = await watching(app, chat, "stored");
    await seed(chat, "alice", [userMessage("By phone")]);
    await app.post(`${chat.path}/transcript`, {});
    expect((await watcher.agrees()).messages.map(textOf)).toEqual(["Hi", "Hello.", "By phone"]);
  });
});
