import { expect } from "vitest";
import { textOf, toolOf, userMessage } from "../harness/stock-client.ts";
import { callTool, gate, httpError, reasoning } from "../harness/world.ts";

const say = (chat, text) => chat.send({ messages: [userMessage(text)] });
const texts = async (chat) => (await chat.messages()).map(textOf);
const lastResult = (prompts) => prompts.at(-1).findLast(({ role }) => role === "tool").content;

/** A transcript with signed reasoning and a pending approval, which the provider's stand-in must accept again. */
const throughProvider = (agent) => async (app) => {
  const chat = await app.chat([], { agent });
  const prompts = app.providers.script(chat.id, [
    [reasoning("Hm."), "Looking.", callTool("lookup")],
    ["Found."],
    [reasoning("So."), callTool("refund")],
    ["Refunded."],
    ["Welcome."],
  ]);
  await say(chat, "Where?");
  await say(chat, "Refund it");
  const { pendingApprovals } = await chat.until("waiting");
  const messages = await chat.messages();

  return async () => {
    expect(await chat.messages()).toEqual(messages);
    expect(await chat.read()).toMatchObject({ status: "waiting", pendingApprovals });
    const tab = await chat.reload();
    await tab.answer("refund", true);
    await expect.poll(() => tab.text).toBe("Refunded.");
    await chat.agrees(tab);
    await tab.sendMessage({ text: "Thanks" });
    await chat.agrees(tab);

    expect(prompts.at(-1)).toEqual([
      ...["user: Where?", "reasoning: Hm.", "assistant: Looking.", "call: lookup {}", "result: lookup done"],
      ...["assistant: Found.", "user: Refund it", "reasoning: So.", "call: refund {}", "result: refund done"],
      ...["assistant: Refunded.", "user: Thanks"],
    ]);
    expect([prompts.length, chat.effects().map(({ name }) => name)]).toEqual([5, ["lookup", "refund"]]);
    expect(app.providers.scope(chat.id).refusals).toEqual([]);
  };
};

/** A chat whose every turn the release got refused, once `spoil` had had its effect. */
const jammed =
  (agent, replies, { spoil = () => {}, contextWindow, result } = {}) =>
  async (app) => {
    const chat = await app.chat([], { agent });
    app.providers.script(chat.id, replies, { contextWindow });
    const scope = app.providers.scope(chat.id);
    chat.plan("lookup", { result });
    await say(chat, "Where?");
    spoil(scope);
    for (const text of ["Hello?", "Anyone?"]) expect((await say(chat, text)).body).toContain("could not finish");
    const messages = await chat.messages();

    return async () => {
      scope.replies.push(["Here."]);
      await say(chat, "Please");
      expect((await chat.messages()).slice(0, -2)).toEqual(messages);
      expect([(await texts(chat)).at(-1), scope.prompts.at(-1)[0]]).toEqual(["Here.", "user: Where?"]);
    };
  };

export const chats = {
  "a chat jammed by items that OpenAI has forgotten": jammed("openai", [[reasoning("Hm."), "Found."]], {
    spoil: (scope) => scope.forget(),
  }),
  "a chat jammed by a tool's name": jammed("anthropic", [[callTool("orders.look up", {}, "call_1")]]),
  "a chat jammed by half an emoji": jammed("anthropic", [[callTool("lookup")]], { result: "Great 🔥".slice(0, 7) }),
  "a chat jammed by a large result": jammed("openai", [[callTool("lookup")]], {
    result: "word ".repeat(120_000),
    contextWindow: 128_000,
  }),
  "a transcript and a pending approval, through OpenAI's package": throughProvider("openai"),
  "a transcript and a pending approval, through Anthropic's package": throughProvider("anthropic"),

  async "a message that spans rows, a failed turn, and the chat's details"(app) {
    const chat = await app.chat([["Read."], [httpError(400)], ["Better."]]);
    await say(chat, "é🔥".repeat(200_000));
    await say(chat, "And?");
    await app.request("PATCH", chat.path, { body: { title: "Long", tags: ["vip"], metadata: { seat: 7 } } });
    const [details, messages] = [await chat.until("idle"), await chat.messages()];
    expect(details.title).toBe("Long");

    return async () => {
      expect(await chat.read()).toMatchObject(details);
      expect(await chat.messages()).toEqual(messages);
      await say(chat, "Again");
      expect((await texts(chat)).slice(messages.length)).toEqual(["Again", "Better."]);
    };
  },

  async "a compaction summary"(app) {
    const replies = Array.from({ length: 5 }, (_, turn) => [`a${turn}`]);
    const chat = await app.chat(replies, { agent: "compacting" });
    app.world.script(`${chat.id}/summary`, ["The order is 1042."]);
    for (const turn of [0, 1, 2, 3]) await say(chat, `u${turn}`);
    await chat.until("idle");
    const summaries = () => app.world.prompts(`${chat.id}/summary`);
    expect(summaries()).toHaveLength(1);

    return async () => {
      await say(chat, "u4");
      const seen = chat.prompts()[4].map(({ content }) => content);
      expect(seen).toEqual([expect.stringContaining("The order is 1042."), "u3", "a3", "u4"]);
      expect([summaries().length, (await chat.messages()).length]).toEqual([1, 10]);
    };
  },

  async "a turn that rests on a subtask"(app) {
    const scope = crypto.randomUUID();
    const token = await app.post("/v1/waitpoints", {});
    const actions = [
      ["step", "before"],
      ["token", token.id],
      ["step", "after"],
    ];
    const chat = await app.chat([
      [reasoning("Hm."), callTool("lookup"), callTool("work", { scope, actions })],
      ["Done."],
    ]);
    const tab = chat.tab();
    tab.sendMessage({ text: "Go" });
    await expect.poll(() => tab.tool("lookup")?.state).toBe("output-available");
    const subtask = async () => (await chat.spans()).find(({ kind }) => kind === "run")?.attributes.runId;
    await expect.poll(subtask).toBeDefined();
    const run = app.run(await subtask(), scope);
    await run.until("WAITING");

    return async () => {
      await app.post(`/v1/waitpoints/${token.id}/complete`, { output: "owls" });
      await chat.until("idle");
      expect(lastResult(chat.prompts())).toMatch(/before done.*owls.*after done/);
      expect(await texts(chat)).toEqual(["Go", "Done."]);
      expect([run.names(), chat.effects().length, chat.prompts().length]).toEqual([["before", "after"], 1, 2]);
    };
  },

  async "a sub-agent that waits for approval"(app) {
    const chat = await app.chat([[callTool("clerk", { prompt: "Settle it" })], ["All done."]]);
    app.world.script(`${chat.id}/clerk`, [callTool("lookup")], [callTool("refund")], ["Settled."]);
    chat.tab().sendMessage({ text: "Go" });
    const [approval] = (await chat.until("waiting")).pendingApprovals;

    return async () => {
      expect((await chat.answer(approval.id, { approved: true })).status).toBe(200);
      await chat.until("idle");
      expect([lastResult(chat.prompts()), chat.prompts().length]).toEqual(["Settled.", 2]);
      expect(app.world.effects(`${chat.id}/clerk`).map(({ name }) => name)).toEqual(["lookup", "refund"]);
    };
  },

  async "a turn cut off in mid-stream, with a message queued behind it"(app) {
    const chat = await app.chat([["Looking. ", callTool("lookup")], ["A draft", gate()], ["The answer."], ["Second."]]);
    const tab = chat.tab();
    tab.sendMessage({ text: "One" });
    await expect.poll(() => tab.text).toBe("Looking. A draft");
    await chat.transport("sse").sendMessages({ chatId: chat.id, messages: [userMessage("Two")] });

    return async () => {
      // Only the world is watched: the alarm that the release set has to wake the chat.
      await expect.poll(() => chat.prompts()).toHaveLength(4);
      await chat.until("idle");
      expect(await texts(chat)).toEqual(["One", "Looking. The answer.", "Two", "Second."]);
      expect(chat.effects()).toHaveLength(1);
    };
  },

  async "an approved tool that was cut off is not run again"(app) {
    const paying = gate();
    const chat = await app.chat([[callTool("refund")], ["Let me check."]]);
    chat.plan("refund", paying);
    await say(chat, "Refund me");
    await chat.answer((await chat.read()).pendingApprovals[0].id, { approved: true });
    await paying.reached;

    return async () => {
      await chat.until("idle");
      expect(toolOf(await chat.messages(), "refund").errorText).toMatch(/outcome is unknown/);
      expect(chat.effects()).toHaveLength(1);
    };
  },
};
