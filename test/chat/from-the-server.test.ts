import { describe, expect, test } from "vitest";
import { deriveId } from "../../src/engine/ids.ts";
import { sharedApp } from "../harness/app.ts";
import { textOf, userMessage } from "../harness/stock-client.ts";
import { watching } from "../harness/watcher.ts";
import { callTool, gate, httpError } from "../harness/world.ts";

const app = sharedApp();
const texts = async (chat) => (await chat.messages()).map(textOf);
const refund = callTool("refund", { amount: 5 });

describe("append", () => {
  test("a task posts two messages into an idle tab, once each though its step is retried, and the model sees them", async () => {
    const chat = await app.chat([["You're welcome."]]);
    await app.post("/v1/chats", { id: chat.id, agent: "support" });
    const watcher = await watching(app, chat);
    await chat.evict();
    app.world.plan(chat.id, "post", httpError(500));
    await (await app.trigger("poster", { chatId: chat.id }, chat.id)).until("COMPLETED");

    const { messages, responding } = await watcher.agrees();
    expect([messages.map(textOf), responding, chat.effects("post").length]).toEqual([["First.", "Second."], null, 2]);
    await chat.send({ messages: [userMessage("Thanks")] });
    expect(chat.prompts()[0].map(({ content }) => content)).toEqual(["First.", "Second.", "Thanks"]);
  });

  test("with a reply it creates the chat, open tabs can follow, and a repeat changes nothing", async () => {
    const speaking = gate();
    const chat = await app.chat([["Good ", speaking, "morning."]]);
    const watcher = await watching(app, chat);
    const post = () =>
      app.post(`${chat.path}/messages`, { id: "wake", text: "Greet them", reply: true, agent: "support" });
    const { replyId } = await post();
    expect(await watcher.agrees()).toMatchObject({ responding: replyId, chat: { status: "running" } });
    const tab = await chat.reload();
    tab.resumeStream();
    await expect.poll(() => tab.text).toBe("Good ");
    speaking.open();
    await chat.agrees(tab);
    expect([(await post()).replyId, await texts(chat)]).toEqual([replyId, ["Greet them", "Good morning."]]);
  });

  test("a notice neither supersedes an approval nor comes between a call and its result", async () => {
    const chat = await app.chat([[refund], ["Refunded."], ["Bye."]]);
    await chat.send({ messages: [userMessage("Refund me")] });
    expect(await app.call("chats.append", chat.id, { text: "Your parcel has left." })).toMatchObject({ queued: true });
    await chat.answer((await chat.until("waiting")).pendingApprovals[0].id, { approved: true });
    await chat.until("idle");
    expect(await texts(chat)).toEqual(["Refund me", "Refunded.", "Your parcel has left."]);
    expect([chat.prompts()[1].at(-1).role, chat.effects("refund").length]).toEqual(["tool", 1]);
  });

  test("a post is not taken for a reply by undo, and reaches the model even from after a gap or with a relative link", async () => {
    const chat = await app.chat([["Hello."]]);
    const file = { type: "file", mediaType: "application/pdf", url: "/files/invoice.pdf" };
    await app.call("chats.append", chat.id, { role: "user", text: "Unanswered", agent: "support" });
    await app.call("chats.append", chat.id, { parts: [file] });
    await app.call("chats.act", chat.id, await chat.undoing());
    await chat.send({ messages: [userMessage("Hi")] });
    expect(chat.prompts()[0].map(({ content }) => content)).toEqual(["[An attached file: /files/invoice.pdf]", "Hi"]);
  });

  test.each([
    [{}, 400, /either some text, or parts/],
    [{ text: " " }, 400, /either some text, or parts/],
    [{ parts: [{ type: "text" }] }, 400, /not a UIMessage.*parts\.0/],
    [{ text: "Hi", role: "assistant", reply: true }, 400, /role "user"/],
    [{ text: "Hi", agent: "nobody" }, 404, /no agent "nobody"/],
    [{ text: "Hi", agent: undefined }, 404, /no chat/],
  ])("%j is refused, and creates no chat", async (body, status, message) => {
    const path = `/v1/chats/${crypto.randomUUID()}`;
    expect(await app.request("POST", `${path}/messages`, { body: { agent: "support", ...body } })).toMatchObject({
      status,
      body: { error: { message: expect.stringMatching(message) } },
    });
    expect((await app.request("GET", path)).status).toBe(404);
  });
});

describe("ask", () => {
  const asked = async (replies, options) => {
    const chat = await app.chat(replies, { agent: "steered" });
    return { chat, run: await app.trigger("asker", { text: "Refund order 7", chatId: chat.id, ...options }) };
  };

  test("from a handler or over HTTP, it gives the last step's text, or the failure", async () => {
    const chat = await app.chat([["Looking.", callTool("lookup")], ["Found."], ["Again."], [httpError(400)]], {
      agent: "steered",
    });
    expect(await app.call("steered.ask", "Find it", { chatId: chat.id })).toEqual({
      chatId: chat.id,
      text: "Found.",
      message: (await chat.messages())[1],
    });
    const post = () => app.request("POST", `${chat.path}/messages`, { body: { text: "More", wait: true } });
    expect((await post()).body.text).toBe("Again.");
    expect(await post()).toMatchObject({ status: 502, body: { error: { code: "turn_failed" } } });
  });

  test("from a handler it gives up at its timeout, and the turn goes on", async () => {
    const chat = await app.chat([[refund]], { agent: "steered" });
    expect((await app.call("steered.ask", "Refund", { chatId: chat.id, timeout: "50ms" })).code).toBe("timed_out");
    await chat.until("waiting");
  });

  test("a run sleeps through an approval and a crash, and its message is sent once", async () => {
    const { chat, run } = await asked([[refund], ["Refunded."]]);
    const [approval] = (await chat.until("waiting")).pendingApprovals;
    await run.until("WAITING");
    await app.crash();
    await app.call("approvals.answer", approval, { approved: true });
    expect((await run.finished()).output).toMatchObject({ chatId: chat.id, text: "Refunded." });
    expect(await texts(chat)).toEqual(["Refund order 7", "Refunded."]);
  });

  test.each([
    ["stopped", "POST", "/stop", /was stopped/],
    ["closed", "POST", "/close", /is closed/],
    ["deleted", "DELETE", "", /was deleted/],
  ])("a run hears that its chat was %s", async (_, method, path, message) => {
    const { chat, run } = await asked([[refund]]);
    await chat.until("waiting");
    await app.request(method, chat.path + path);
    expect(await run.finished()).toMatchObject({
      status: "FAILED",
      error: { message: expect.stringMatching(message) },
    });
  });

  test("waiting for a message whose turn has already failed gives that failure", async () => {
    const chat = await app.chat([[httpError(400)]]);
    await chat.send({ messages: [userMessage("Hi", "first")] });
    expect(
      (await app.request("POST", `${chat.path}/messages`, { body: { id: "first", text: "Hi", wait: true } })).status,
    ).toBe(502);
  });

  test("with no chatId, its chat has a deadline, and is erased with the run", async () => {
    const run = await app.trigger("asker", { text: "Hi" });
    await run.finished();
    const path = `/v1/chats/${deriveId("chat", run.id, "ask:steered#0")}`;
    expect(await app.get(path)).toMatchObject({ owner: null, expiresAt: expect.any(String) });
    await app.request("DELETE", run.path);
    await expect.poll(async () => (await app.request("GET", path)).status).toBe(404);
  });

  test("a run hears of a refusal", async () => {
    const chatId = (await app.post("/v1/chats", { agent: "support" })).id;
    expect((await (await app.trigger("asker", { text: "Hi", chatId })).finished()).error.message).toMatch(
      /belongs to agent "support"/,
    );
  });

  test("a run that timed out and is retried gets the reply that came meanwhile", async () => {
    const { chat, run } = await asked([[refund], ["Refunded."]], { timeout: "1h" });
    const [approval] = (await chat.until("waiting")).pendingApprovals;
    await run.until("WAITING");
    await app.advance(3_600_000, run.address);
    await run.until("FAILED");
    await app.call("approvals.answer", approval, { approved: true });
    await chat.until("idle");
    await app.post(`${run.path}/retry`);
    expect([(await run.until("COMPLETED")).output.text, chat.prompts().length]).toEqual(["Refunded.", 2]);
  });
});
