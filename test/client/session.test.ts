import { describe, expect, test, vi } from "vitest";
import { z } from "zod";
import { sharedApp } from "../harness/app.ts";
import { openSession } from "../harness/session.ts";
import { textOf, toolOf, userMessage } from "../harness/stock-client.ts";
import { callTool, gate, httpError } from "../harness/world.ts";

const app = sharedApp();
const refund = callTool("refund", { amount: 5 });

async function twoTabs(replies, settings = () => ({})) {
  const chat = await app.chat(replies);
  const [a, b] = ["a", "b"].map((name) => openSession(app, chat, settings(name)));
  await Promise.all([a, b].map((tab) => tab.until({ loaded: true, messages: [], chat: null, status: "ready" })));
  return { chat, a, b, both: (act) => Promise.all([a, b].map(act)) };
}

test("a message shows at once in its tab, and its reply streams in every tab, one that opens late included", async () => {
  const speaking = gate();
  const { chat, a, b, both } = await twoTabs([["Hel", speaking, "lo"]]);
  const sent = a.say("Hi");
  expect([a.texts(), a.view.status]).toEqual([["Hi"], "submitted"]);
  expect(await sent).toBe(true);
  const late = openSession(app, chat);
  for (const tab of [a, b, late]) await tab.shows("Hi", "Hel");
  expect(b.view.status).toBe("streaming");
  speaking.open();
  for (const tab of [a, b, late]) await tab.settles("Hi", "Hello");

  await both((tab) => expect.poll(() => tab.options.onFinish.mock.calls).toMatchObject([[{ finishReason: "stop" }]]));
  // The sender used its own stream, and never showed its message twice or not at all.
  expect(a.network.sent.map(({ type }) => type)).toEqual(["watch", "send"]);
  const shown = a.views.map(({ messages, queued }) => [...messages, ...queued].filter(({ role }) => role === "user"));
  expect(shown.map(({ length }) => length).join("")).toMatch(/^0*1+$/);
});

test("two messages that a task posts into an idle tab are shown, and it stays ready", async () => {
  const { chat, a } = await twoTabs([]);
  await app.post("/v1/chats", { id: chat.id, agent: "support" });
  await app.trigger("poster", { chatId: chat.id });
  await a.settles("First.", "Second.");
  expect(new Set(a.views.map(({ status }) => status))).toEqual(new Set(["ready"]));
});

test("messages sent during a turn are queued in every tab, and answered in order", async () => {
  const speaking = gate();
  const { a, b, both } = await twoTabs([["1", speaking], "2", "3"]);
  expect(await Promise.all([a.say("a"), a.say("b")])).toEqual([true, true]);
  await b.say("c");
  await both((tab) => expect.poll(() => tab.view.queued.map(textOf)).toEqual(["b", "c"]));
  await both((tab) => tab.shows("a", "1"));
  speaking.open();
  await both((tab) => tab.settles("a", "1", "b", "2", "c", "3"));
});

test("a message that steers the reply leaves the queue, and shows inside the reply", async () => {
  const speaking = gate();
  const { a, b, both } = await twoTabs([["1", speaking, callTool("lookup")], "2"], () => ({ agent: "steered" }));
  await a.say("a");
  await b.shows("a", "1");
  await b.say("Shorter");
  speaking.open();
  await both((tab) => tab.settles("a", "12"));
  expect(a.view.messages[1].parts.filter(({ type }) => type === "steering-message").map(textOf)).toEqual(["Shorter"]);
});

test("data parts reach onData, and a page whose schema refuses one is told once, and still gets the message", async () => {
  const speaking = gate();
  const { a, b, both } = await twoTabs([["Hel", speaking, "lo"]], (name) => ({
    agent: "writing",
    onData: vi.fn(),
    dataPartSchemas: name === "b" ? { note: z.number() } : undefined,
  }));
  await a.say("Hi");
  await expect.poll(() => b.options.onError).toHaveBeenCalled();
  speaking.open();
  await a.settles("Hi", "Hello");
  await both((tab) => tab.shows("Hi", "Hello"));
  expect(a.options.onData.mock.calls.map(([{ type }]) => type)).toEqual(["data-note", "data-hint"]);
  expect(b.options.onError).toHaveBeenCalledTimes(1);
  expect(b.network.sent.filter(({ type }) => type === "resume")).toHaveLength(1);
});

test("stop stops the turn on the server, for every tab, even straight after a send", async () => {
  const { chat, a, b, both } = await twoTabs([["Half", gate()], [gate()]]);
  await a.say("Go");
  await b.shows("Go", "Half");
  expect(await b.stop()).toBe(true);
  await both((tab) => tab.settles("Go", "Half"));
  await Promise.all([a.say("Again"), a.stop()]);
  expect(await chat.read()).toMatchObject({ status: "idle" });
});

test("a failed turn is an error in every tab, once, until the next message", async () => {
  const { a, b, both } = await twoTabs([httpError(400), "Better"]);
  await a.say("Go");
  await both((tab) => tab.until({ status: "error", error: expect.objectContaining({ code: "turn_failed" }) }));
  await b.say("Again");
  await both((tab) => tab.settles("Go", "", "Again", "Better"));
  await both((tab) => expect(tab.options.onError).toHaveBeenCalledTimes(1));
});

test("a failed turn is reported though a message was waiting behind it, and so is the same failure after it", async () => {
  const [first, second, third] = [gate(), gate(), gate()];
  const { a, b, both } = await twoTabs([
    [first, httpError(401)],
    [second, httpError(401)],
    ["Bet", third, "ter"],
  ]);
  const reported = (times) => both((tab) => expect.poll(() => tab.options.onError.mock.calls).toHaveLength(times));
  for (const text of ["One", "Two"]) await a.say(text);
  first.open();
  await reported(1);
  await b.say("Three");
  second.open();
  await both((tab) => tab.until({ status: "streaming", error: expect.objectContaining({ code: "turn_failed" }) }));
  await reported(2);
  third.open();
  await both((tab) => tab.until({ status: "ready", error: undefined }));
  await reported(2);
});

test("a refused message is kept with its reason, and can be sent again or discarded", async () => {
  const { chat, a } = await twoTabs(["Hello", "Yes"]);
  await a.say("Hi");
  await a.settles("Hi", "Hello");
  const message = userMessage("Keep me");
  expect(await a.send(message, "x".repeat(70_000))).toBe(false);
  expect(a.view).toMatchObject({
    status: "error",
    error: { code: "too_large" },
    unsent: [message],
    connection: "open",
  });
  expect(a.texts()).toEqual(["Hi", "Hello"]);
  expect(await a.send(a.view.unsent[0])).toBe(true);
  await a.settles("Hi", "Hello", "Keep me", "Yes");

  await app.post(`${chat.path}/close`);
  await a.say("Too late");
  expect(a.view).toMatchObject({ error: { code: "chat_closed" }, chat: { status: "closed" } });
  a.discard(a.view.unsent[0].id);
  expect(a.view.unsent).toEqual([]);
});

describe("actions", () => {
  test("edit, regenerate and undo reach every tab", async () => {
    const { a, b, both } = await twoTabs(["1", "2", "3", "4"]);
    await Promise.all([a.say("a"), a.say("b")]);
    await b.settles("a", "1", "b", "2");
    await b.change({ type: "edit", messageId: b.view.messages[0].id, text: "A" });
    await both((tab) => tab.settles("A", "3"));
    await a.change({ type: "regenerate" });
    await both((tab) => tab.settles("A", "4"));
    await a.change({ type: "undo" });
    await both((tab) => tab.settles());
  });

  test("undo, twice at once or from two tabs, removes one exchange, and goes on past a post", async () => {
    const { chat, a, b, both } = await twoTabs(["1", "2", "3"]);
    await Promise.all([a.say("a"), a.say("b"), a.say("c")]);
    await both((tab) => tab.settles("a", "1", "b", "2", "c", "3"));
    await app.call("chats.append", chat.id, { text: "Post" });
    await both((tab) => tab.settles("a", "1", "b", "2", "c", "3", "Post"));
    for (const left of [
      ["a", "1", "b", "2"],
      ["a", "1"],
    ]) {
      const taken = await Promise.all([a, a, b].map((tab) => tab.change({ type: "undo" })));
      expect(taken.filter(Boolean)).toHaveLength(1);
      for (const tab of [a, b]) tab.clearError();
      await both((tab) => tab.settles(...left, "Post"));
    }
  });

  test("the agent's own action gives its result, or throws its refusal", async () => {
    const { a, both } = await twoTabs(["1"], () => ({ agent: "editor" }));
    await a.say("a");
    await a.settles("a", "1");
    const id = await a.act({ type: "note", text: "Noted" });
    await both((tab) => tab.settles("a", "1", "Noted"));
    expect(a.view.messages[2].id).toBe(id);
    await expect(a.act({ type: "refuse" })).rejects.toMatchObject({
      code: "invalid_action",
      message: "Only on Tuesdays.",
    });
  });

  test("undo, then a message with no gap: each ends on its own completion", async () => {
    const speaking = gate();
    const { a, both } = await twoTabs(["1", ["2", speaking]]);
    await a.say("a");
    await a.settles("a", "1");
    expect(await Promise.all([a.change({ type: "undo" }), a.say("b")])).toEqual([true, true]);
    await both((tab) => tab.shows("b", "2"));
    // Refused in mid-reply, which goes on.
    expect(await a.change({ type: "undo" })).toBe(false);
    expect(a.view).toMatchObject({ status: "streaming", error: { code: "chat_busy" } });
    a.clearError();
    speaking.open();
    await both((tab) => tab.settles("b", "2"));
  });
});

describe("approvals", () => {
  test("they are answered one at a time, from any tab, and what was shown stays while the reply goes on", async () => {
    const coupon = callTool("coupon");
    const { chat, a, b, both } = await twoTabs([["Sure. ", refund, coupon], "Done."]);
    await a.say("Go");
    await both((tab) => tab.approval(2));
    await a.settles("Go", "Sure. ");
    const seen = a.views.length;
    const [first, second] = a.view.pendingApprovals;
    const answering = a.answerApproval({ id: first.id, approved: true });
    expect(a.view.pendingApprovals).toEqual([second]);
    expect(await answering).toBe(true);
    expect(await b.approval()).toEqual(second);
    await b.answerApproval({ id: second.id, approved: false });
    await both((tab) => tab.settles("Go", "Sure. Done."));
    expect(chat.effects().map(({ name }) => name)).toEqual([first.toolName]);
    for (const { messages } of a.views.slice(seen)) {
      expect(textOf(messages[1])).toMatch(/^Sure\. /);
      expect(toolOf(messages, "refund").approval).toBeDefined();
    }
  });

  test("one that a message supersedes is corrected in every tab, and a late answer says why it is refused", async () => {
    const { chat, a, b, both } = await twoTabs([refund, "Fine"]);
    await a.say("Refund");
    const { id } = await b.approval();
    await a.say("Never mind");
    await both((tab) => tab.settles("Refund", "", "Never mind", "Fine"));
    expect(toolOf(b.view.messages, "refund").state).toBe("output-denied");
    expect(await b.answerApproval({ id, approved: true })).toBe(false);
    expect(b.view).toMatchObject({ pendingApprovals: [], error: { code: "approval_conflict" } });
    expect(chat.effects()).toEqual([]);
  });

  test("approving and then typing with no gap runs the tool", async () => {
    const { chat, a } = await twoTabs([refund, "Refunded", "Welcome"]);
    await a.say("Refund");
    await Promise.all([a.answerApproval({ id: (await a.approval()).id, approved: true }), a.say("Thanks")]);
    await a.settles("Refund", "Refunded", "Thanks", "Welcome");
    expect(chat.effects("refund")).toHaveLength(1);
  });

  test("a sub-agent's is shown and answered like any other, and its call is not taken for the client's", async () => {
    const settings = () => ({ agent: "manager", onToolCall: vi.fn() });
    const { chat, a, b, both } = await twoTabs([callTool("clerk", { prompt: "Refund" }), "Done"], settings);
    app.world.script(`${chat.id}/clerk`, refund, "Refunded");
    await a.say("Go");
    await a.approval();
    expect(await b.answerApproval({ id: (await b.approval()).id, approved: true })).toBe(true);
    await both((tab) => tab.settles("Go", "Done"));
    expect(chat.effects("refund")).toHaveLength(1);
    expect(a.options.onToolCall).not.toHaveBeenCalled();
  });

  test("one that the person may not answer comes back", async () => {
    const { a } = await twoTabs([callTool("wire")]);
    await a.say("Wire it");
    const { id } = await a.approval();
    expect(await a.answerApproval({ id, approved: true })).toBe(false);
    expect(a.view).toMatchObject({ pendingApprovals: [{ id }], error: { code: "forbidden" } });
  });
});

describe("a tool of the client", () => {
  const withTools = (replies) => twoTabs(replies, () => ({ onToolCall: vi.fn() }));
  const called = (tab) => tab.options.onToolCall.mock.calls.map(([{ toolCall }]) => toolCall.toolName);

  test("runs once, in the tab that began the turn", async () => {
    const locate = callTool("locate", { precise: true });
    const { chat, a, b, both } = await withTools([[callTool("lookup"), locate], locate, "Paris", locate]);
    await a.say("Where?");
    await expect.poll(() => called(a)).toEqual(["locate"]);
    expect(a.options.onToolCall).toHaveBeenCalledWith({
      toolCall: { toolCallId: "call_locate", toolName: "locate", input: { precise: true } },
    });
    await a.answerTool({ toolCallId: "call_locate", state: "output-error", errorText: "No signal" });
    await expect.poll(() => called(a)).toEqual(["locate", "locate"]);
    await a.answerTool({ toolCallId: "call_locate", output: "48N" });
    await both((tab) => tab.settles("Where?", "Paris"));
    expect(JSON.stringify(chat.prompts().at(-1))).toMatch(/No signal.*48N/);
    expect(called(b)).toEqual([]);

    await b.change({ type: "regenerate" });
    await expect.poll(() => called(b)).toEqual(["locate"]);
    await a.until({ chat: { status: "waiting" } });
    expect(called(a)).toHaveLength(2);
  });

  test("is told apart from an approved tool of the server's that waits in the same step", async () => {
    const { a } = await withTools([[refund, callTool("locate")], "Done"]);
    await a.say("Go");
    await a.answerApproval({ id: (await a.approval()).id, approved: true });
    await a.answerTool({ toolCallId: "call_locate", output: "48N" });
    await a.settles("Go", "Done");
    expect(called(a)).toEqual(["locate"]);
  });

  test("waits for its approval, whichever tab gives it", async () => {
    const { a, b } = await withTools([callTool("camera"), "Smile"]);
    await a.say("Photo");
    const { id } = await a.approval();
    await a.until({ status: "ready" });
    expect(await a.answerTool({ toolCallId: "call_camera", output: "early" })).toBe(false);
    expect([called(a), a.view.error.message]).toEqual([[], expect.stringContaining("must be approved")]);
    await b.answerApproval({ id, approved: true });
    await expect.poll(() => called(a)).toEqual(["camera"]);
    await a.answerTool({ toolCallId: "call_camera", output: "photo" });
    await a.settles("Photo", "Smile");
  });
});
