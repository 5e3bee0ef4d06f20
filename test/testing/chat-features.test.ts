import { setTimeout as sleep } from "node:timers/promises";
import { isStepCount, tool } from "ai";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { z } from "zod";
import { CHAT_HOOKS } from "../../src/chat/definition.ts";
import { chat, chats, task } from "../../src/index.ts";
import { mockChatAgent, mockTask, scriptedModel } from "../../src/testing/index.ts";

const calling = (name, input = {}) => ({ toolCalls: [{ name, input }] });
const toolOf = (execute) => tool({ inputSchema: z.object({}), execute });
const textsOf = (messages) => messages.map(({ parts }) => parts.map(({ text = "" }) => text).join(""));

/** `more` is given the response's arguments, and returns options for `streamText`. */
function agentWith(options, more = () => ({})) {
  return chat.agent({
    id: "support",
    run: (args) => args.streamText({ model: "real", messages: args.messages, stopWhen: isStepCount(9), ...more(args) }),
    ...options,
  });
}

const refunding = (refund) => () => ({ tools: { refund: toolOf(refund) }, toolApproval: { refund: "user-approval" } });

describe.each([true, false])("replay: %s", (replay) => {
  const mock = (agent, script, options) => mockChatAgent(agent, { replay, model: scriptedModel(script), ...options });

  test("each hook has run once, in order, by the time that a call resolves", async () => {
    const log = [];
    const hook = (name) => [name, ({ status }) => sleep(1).then(() => log.push(status ? `${name} ${status}` : name))];
    const agent = agentWith(Object.fromEntries(CHAT_HOOKS.map(hook)), refunding(vi.fn()));
    const app = mock(agent, [calling("refund"), "Done."]);
    await app.send("Refund it");
    expect(log.splice(0)).toEqual(["onChatStart", "onTurnStart", "onApprovalRequested"]);
    await app.crash({ after: "refund" }, () => app.approve());
    expect(log).toEqual(["onApprovalResolved", "onTurnComplete completed"]);
  });

  test("a hook that fails is retried as the clock moves, and its trigger is not repeated", async () => {
    const report = vi.spyOn(console, "error").mockImplementation(() => {});
    onTestFinished(() => report.mockRestore());
    const survey = task({ id: "survey", run: (chatId) => chatId });
    const save = vi.fn().mockRejectedValueOnce(new Error("down"));
    const onTurnComplete = ({ chatId }) => survey.trigger(chatId).then(save);
    const app = mock(agentWith({ onTurnComplete }), ["Hello"], { tasks: [survey], chatId: "a/b c" });
    await app.send("Hi");
    expect(save).toHaveBeenCalledOnce();
    await app.advance("1s");
    expect(save).toHaveBeenCalledTimes(2);
    expect(await Promise.all((await app.runs(survey)).map((run) => run.result()))).toEqual(["a/b c"]);
  });

  test("built-in and custom actions", async () => {
    const agent = agentWith({
      clientDataSchema: z.object({ plan: z.string() }),
      actionSchema: z.object({ type: z.literal("summarise") }),
      onAction({ respond, auth, clientData }) {
        chat.history.append({ role: "user", text: "Summarise" });
        respond();
        return [auth.subject, clientData.plan];
      },
    });
    const app = mock(agent, ["One", "Two", "Three", "In short"], { clientData: { plan: "pro" } });
    await expect(app.send("Hi", { clientData: {} })).rejects.toMatchObject({ code: "invalid_client_data" });
    await app.send("Hi");
    expect((await app.action({ type: "regenerate" })).text).toBe("Two");
    await app.action({ type: "edit", messageId: (await app.messages())[0].id, text: "Hello" });
    expect(await app.action({ type: "summarise" })).toMatchObject({ text: "In short", result: ["test-user", "pro"] });
    await app.action({ type: "undo" });
    expect(textsOf(await app.messages())).toEqual(["Hello", "Three"]);
    await expect(app.action({ type: "other" })).rejects.toMatchObject({ code: "invalid_action" });
  });

  test("each data part is seen once", async () => {
    const agent = agentWith({}, ({ writer }) => {
      writer.write({ type: "data-status", data: "starting", transient: true });
      writer.write({ type: "data-note", data: "top" });
      const look = toolOf(() => {
        writer.write({ type: "data-status", data: "looking", transient: true });
        for (const data of [50, 100]) writer.write({ type: "data-progress", id: "p", data });
      });
      const prepareStep = () => writer.write({ type: "data-status", data: "thinking", transient: true });
      return { tools: { look }, prepareStep, onFinish: () => writer.write({ type: "data-note", data: "end" }) };
    });
    const app = mock(agent, [calling("look"), "Done.", calling("look"), "Again."]);
    const { message } = await app.send("Look");
    const seen = (type) => app.dataParts.flatMap((part) => (type.test(part.type) ? part.data : []));
    expect(seen(/status/)).toEqual(["starting", "thinking", "looking", "thinking"]);
    expect(seen(/note|progress/)).toEqual(["top", 50, 100, "end"]);
    expect(message.parts.flatMap(({ data }) => data ?? [])).toEqual(["top", 100, "end"]);

    // No send began this response, so the client resumes it, and again after the crash.
    await app.crash({ after: "look" }, () => app.action({ type: "regenerate" }));
    expect(seen(/note|progress/).slice(4)).toEqual(["top", 50, 100, "end"]);
  });

  test("a subagent's approval is answered in the parent chat", async () => {
    const refund = vi.fn(() => "refunded");
    const billing = agentWith({ id: "billing" }, refunding(refund));
    const agent = agentWith({}, () => ({ tools: { billing: billing.asTool() } }));
    const script = [
      calling("billing", { prompt: "Refund 1042" }),
      { reasoning: "It is due", ...calling("refund") },
      { reasoning: "It went through", text: "I refunded it." },
      "Billing has refunded it.",
    ];
    const model = scriptedModel(script);
    const app = mockChatAgent(agent, { replay, model, subagents: [billing] });
    expect((await app.send("Refund")).pendingApprovals).toMatchObject([{ toolName: "refund" }]);
    await app.crash();
    expect(await app.approve("refund")).toMatchObject({ status: "idle", text: "Billing has refunded it." });
    expect(refund).toHaveBeenCalledOnce();
    expect(JSON.stringify(model.calls[3].prompt)).toContain("I refunded it.");
  });

  test("a message steers a turn whose tool the test is holding", async () => {
    const held = Promise.withResolvers();
    const model = scriptedModel([calling("look"), "In blue."]);
    const agent = agentWith({ steering: true }, () => ({ tools: { look: toolOf(() => held.promise) } }));
    const app = mockChatAgent(agent, { replay, model });
    await app.send("Find a hat");
    expect((await app.send("Make it blue")).status).toBe("running");
    held.resolve("hats");
    expect(await app.reply()).toMatchObject({ status: "idle", text: "In blue." });
    expect(model.calls[1].prompt.at(-1).content).toMatchObject([{ text: "Make it blue" }]);
  });

  test("compaction and storage", async () => {
    const models = { real: scriptedModel(() => "Noted"), small: scriptedModel(() => "They counted") };
    const storage = { load: async () => ({ messages: [] }), save: vi.fn() };
    const agent = agentWith({ storage, compaction: { model: "small", maxMessages: 8 } });
    const app = mockChatAgent(agent, { replay, model: (id) => models[id] });
    for (const text of ["one", "two", "three", "four", "five"]) await app.send(text);
    expect(JSON.stringify(models.real.calls[4].prompt)).toContain("They counted");
    expect(JSON.stringify(storage.save.mock.calls)).toContain((await app.reply()).message.id);
  });

  test("a task asks an agent", async () => {
    const agent = agentWith({});
    const job = task({ id: "job", run: async () => (await agent.ask("Hi", { chatId: "asked" })).text });
    const app = mockTask(job, { replay, agents: [agent], model: scriptedModel(["Hello"]) });
    expect(await (await app.trigger()).result()).toBe("Hello");
    expect(textsOf((await chats.messages("asked")).data)).toEqual(["Hi", "Hello"]);
  });

  test("an erased chat refuses, and says so", async () => {
    const app = mock(agentWith({}), ["Hello"]);
    await app.send("Hi");
    await chats.delete(app.chatId);
    await expect(app.send("Again")).rejects.toMatchObject({ code: "chat_erased" });
  });
});

test("a subagent's prompt, and what a task asks an agent, are checked on replay too", async () => {
  const model = scriptedModel((_, index) => (index === 0 ? calling("moody", { prompt: "Hi" }) : "Hello"));
  const moody = agentWith({ id: "moody" }, () => ({ instructions: `Mood ${Math.random()}` }));
  const agent = agentWith({}, () => ({ tools: { moody: moody.asTool() } }));
  await expect(mockChatAgent(agent, { model, subagents: [moody] }).send("Hi")).rejects.toThrow(
    /A replay of agent "moody" gave .* another prompt/,
  );
  const job = task({ id: "job", run: () => agent.ask(String(Math.random())) });
  await expect(mockTask(job, { model, agents: [agent], subagents: [moody] }).trigger()).rejects.toThrow(
    /"ask:support#0" another payload/,
  );
});
