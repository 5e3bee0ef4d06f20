import { expect, test } from "vitest";
import { sharedApp } from "../harness/app.ts";
import { textOf, userMessage } from "../harness/stock-client.ts";
import { callTool, gate, httpError } from "../harness/world.ts";

const app = sharedApp();
const hooked = (...replies) => app.chat(replies, { agent: "hooked" });
const say = (text, clientData) => ({ messages: [userMessage(text)], clientData });
const names = (chat) =>
  chat
    .effects()
    .map(({ name }) => name)
    .filter((name) => name.startsWith("on"));

test("they fire in order, and a turn's usage covers all of its responses", async () => {
  const chat = await hooked([callTool("lookup")], [callTool("refund", { amount: 5 })], ["Done."], ["Bye."]);
  await chat.send(say("Refund me", { title: "A refund" }));
  await expect.poll(() => names(chat)).toContain("onApprovalRequested");
  await chat.evict();
  await app.post(`${chat.path}/approvals/${(await chat.read()).pendingApprovals[0].id}`, {
    approved: true,
    actor: "boss",
  });
  await chat.until("idle");
  await chat.send(say("Thanks"));

  await expect
    .poll(() => names(chat))
    .toEqual([
      "onChatStart",
      "onTurnStart",
      "onApprovalRequested",
      "onApprovalResolved",
      "onTurnComplete",
      "onTurnStart",
      "onTurnComplete",
    ]);
  const messages = await chat.messages();
  expect(chat.effects("onTurnStart")).toMatchObject([
    { turn: 0, message: messages[0] },
    { turn: 1, message: messages[2] },
  ]);
  expect(chat.effects("onApprovalResolved")).toMatchObject([
    { auth: { subject: "alice" }, approval: { status: "approved", actor: "boss" } },
  ]);
  expect(chat.effects("onTurnComplete")).toMatchObject([
    {
      message: messages[1],
      status: "completed",
      finishReason: "stop",
      usage: { inputTokens: 33, outputTokens: 21, totalTokens: 54 },
    },
    { message: messages[3], usage: { totalTokens: 18 } },
  ]);
  expect((await chat.read()).title).toBe("A refund");
  await expect
    .poll(async () => (await chat.spans()).map(({ kind, name }) => `${kind} ${name}`))
    .toEqual(expect.arrayContaining(["hook onChatStart", "log in onChatStart"]));
  await expect.poll(() => app.probe(chat.address, "inspect")).toMatchObject({ alarmInMs: null, awake: 0 });
});

test("onTurnComplete fires for a turn that fails or is stopped", async () => {
  const speaking = gate();
  const chat = await hooked([httpError(400, "No such model.")], [callTool("lookup")], ["Half", speaking]);
  await chat.send(say("One"));
  const tab = await chat.reload();
  tab.sendMessage({ text: "Two" });
  await expect.poll(() => tab.text).toBe("Half");
  await app.post(`${chat.path}/stop`);
  await expect
    .poll(() => chat.effects("onTurnComplete"))
    .toMatchObject([
      { status: "failed", finishReason: "error", error: "No such model." },
      { status: "stopped", usage: { totalTokens: 18 } },
    ]);
});

test("a slow hook delays no turn", async () => {
  const [chat, stuck] = [await hooked(["One."], ["Two."]), gate()];
  chat.plan("onChatStart", stuck);
  for (const text of ["One", "Two"]) expect((await chat.send(say(text))).body).toContain(`${text}.`);
  await stuck.reached;
  expect(names(chat)).toEqual(["onChatStart"]);
  stuck.open();
  await expect.poll(() => names(chat)).toHaveLength(5);
});

test("one that fails is retried under its key, and the task that it triggered is not triggered again", async () => {
  const chat = await hooked(["Hello."]);
  chat.plan("onTurnComplete", httpError(500));
  await chat.send(say("Hi", { follow: true }));
  await expect.poll(() => chat.effects("onTurnComplete")).toHaveLength(2);
  const [first, second] = chat.effects("onTurnComplete");
  expect(second.idempotencyKey).toBe(first.idempotencyKey);
  await expect
    .poll(async () => (await chat.spans()).filter(({ name }) => name === "onTurnComplete").map(({ status }) => status))
    .toEqual(["error", "ok"]);
  await expect.poll(() => chat.effects("search")).toMatchObject([{ auth: { subject: "alice" } }]);
});

test("one that keeps failing is given up after ten attempts, or at once if it says so, and the next one runs", async () => {
  const chat = await hooked(["Hello."]);
  chat.plan("onChatStart", ...Array(20).fill(httpError(500)));
  await chat.send(say("Hi", { refuse: "onTurnStart" }));
  const hurried = async () => {
    await app.advance(300_000, chat.address);
    return names(chat);
  };
  await expect.poll(hurried).toEqual([...Array(10).fill("onChatStart"), "onTurnComplete"]);
});

test("killed between storing the reply and the end of onTurnComplete: the hook runs, under a stable key", async () => {
  const [chat, hooking] = [await hooked(["Hello."]), gate()];
  chat.plan("onTurnComplete", hooking);
  await chat.send(say("Hi"));
  await hooking.reached;
  await app.crash();
  await expect.poll(() => chat.effects("onTurnComplete")).toHaveLength(2);
  const [first, second] = chat.effects("onTurnComplete");
  expect([second.idempotencyKey, textOf(second.message), chat.prompts().length]).toEqual([
    first.idempotencyKey,
    "Hello.",
    1,
  ]);
  expect(chat.effects("onTurnStart")).toHaveLength(1);
});

test("a __proto__ key from a browser reaches a hook as data, and the turn ends", async () => {
  const chat = await hooked([callTool("locate")], ["Found you."]);
  const tab = chat.tab();
  await tab.sendMessage({ text: "Where am I?" });
  const output = JSON.parse('{"__proto__":{"admin":true}}');
  const [call] = (await chat.messages()).slice(-1);
  const parts = call.parts.map((part) => (part.toolCallId ? { ...part, state: "output-available", output } : part));
  expect((await chat.send({ messages: [{ ...call, parts }] })).body).toContain("Found you.");
  await expect.poll(() => JSON.stringify(chat.effects("onTurnComplete"))).toContain(JSON.stringify(output));
});

test("those that are still waiting when the chat is erased never run", async () => {
  const [chat, stuck] = [await hooked(["Private."]), gate()];
  chat.plan("onChatStart", stuck);
  await chat.send(say("Private?"));
  await stuck.reached;
  await app.call("chats.delete", chat.id);
  stuck.open();
  await expect.poll(() => app.probe(chat.address, "sql", "SELECT lane FROM outbox")).toEqual([]);
  expect(names(chat)).toEqual(["onChatStart"]);
});

test("a chat that was loaded with a past does not start again", async () => {
  const chat = await hooked(["Hello again."]);
  await app.post("/v1/chats", { id: chat.id, agent: "hooked" });
  await app.call("chats.loadTranscript", chat.id, [userMessage("Earlier")]);
  await chat.send(say("Hi"));
  await expect.poll(() => names(chat)).toEqual(["onTurnStart", "onTurnComplete"]);
});
