import * as ai from "ai";
import { afterEach, beforeEach, describe, expect, test, vi } from "vitest";
import { z } from "zod";
import { chat, chats, generateText, PublicError, step, task, wait } from "../../src/index.ts";
import { mockChatAgent, mockTask, scriptedModel } from "../../src/testing/index.ts";

beforeEach(() => void vi.spyOn(console, "error").mockImplementation(() => {}));
afterEach(() => vi.restoreAllMocks());

const calling = (name, input = {}) => ({ toolCalls: [{ name, input }] });
const toolOf = (execute) => ai.tool({ inputSchema: z.object({}), execute });
const taskOf = (run, id = "job") => task({ id, schema: z.object({}), run });
const toolPart = ({ message }) => message.parts.findLast(ai.isToolUIPart);
const refunding = { tools: { refund: toolOf(() => "ok") }, toolApproval: { refund: "user-approval" } };

function agentWith(settings = {}, options = {}) {
  return chat.agent({
    id: "support",
    run: ({ messages, streamText }) =>
      streamText({ model: "real", messages, stopWhen: ai.isStepCount(9), ...settings }),
    ...options,
  });
}

async function traceOf(app) {
  await app.advance("5s");
  return (await chats.trace(app.chatId)).data;
}

describe.each([true, false])("replay: %s", (replay) => {
  /** The model calls `use`, and then ends. */
  async function throughTool(use, options) {
    const model = scriptedModel([calling("use", { prompt: "Go" }), "Sorry."]);
    const agent = agentWith({ model, tools: { use }, toolPolicy: options?.toolPolicy });
    const app = mockChatAgent(agent, { replay, tasks: options?.tasks, subagents: options?.subagents });
    await app.send("Hi");
    await app.advance("2m");
    return { app, model, reply: await app.reply() };
  }

  describe("chat.reply", () => {
    test("is stored, traced and seen by later turns, with no model called", async () => {
      const model = scriptedModel(["Hello."]);
      const agent = chat.agent({
        id: "support",
        compaction: { model, maxTokens: 1000 },
        messageMetadata: ({ part }) => (part.type === "finish" ? { tokens: part.totalUsage.totalTokens } : undefined),
        async run({ messages, streamText, clientData }) {
          return (await step("closed", () => clientData)) ? chat.reply(clientData) : streamText({ model, messages });
        },
      });
      const app = mockChatAgent(agent, { replay });
      const { message, status } = await app.send("Hi", { clientData: "We open at nine." });
      expect([status, model.calls, message.metadata]).toEqual(["idle", [], { tokens: 0 }]);
      expect(message.parts).toEqual([
        { type: "step-start" },
        { type: "text", text: "We open at nine.", state: "done" },
      ]);
      expect((await traceOf(app)).filter(({ kind }) => kind === "log")).toMatchObject([
        { name: "Replied without a model", attributes: { fields: { text: "We open at nine." } } },
      ]);
      await app.send("And now?");
      expect(JSON.stringify(model.calls[0].prompt)).toContain("We open at nine.");
      await app.send("Again", { clientData: "Closed. ".repeat(1000) });
      expect(model.calls).toHaveLength(1);
    });

    test("after an approval it ends the reply, and says that the tool did not run", async () => {
      let closed = false;
      const agent = chat.agent({
        id: "support",
        run: ({ messages, streamText }) =>
          closed ? chat.reply("Closed.") : streamText({ model: "real", messages, ...refunding }),
      });
      const app = mockChatAgent(agent, { replay, model: scriptedModel([calling("refund")]) });
      await app.send("Refund it");
      closed = true;
      const reply = await app.approve();
      expect(reply).toMatchObject({ status: "idle", text: "Closed." });
      expect(toolPart(reply).errorText).toContain("did not run");
    });

    test("answers for a sub-agent", async () => {
      const clerk = chat.agent({ id: "clerk", run: () => chat.reply("Out to lunch.") });
      const { model } = await throughTool(clerk.asTool(), { subagents: [clerk] });
      expect(model.calls[1].prompt.at(-1).content[0].output).toEqual({ type: "text", value: "Out to lunch." });
    });
  });

  describe("PublicError", () => {
    const HOLD = "Your account is on hold.";
    class OnHold extends PublicError {
      name = "OnHold";
    }
    const refuse = vi.fn(() => Promise.reject(new OnHold(HOLD)));
    beforeEach(() => void refuse.mockClear());
    const inner = taskOf(() => step("check", refuse), "inner");
    const outer = taskOf(() => inner.triggerAndWait({}).unwrap());
    const guarded = () => ai.wrapLanguageModel({ model: scriptedModel([]), middleware: { wrapStream: refuse } });

    test.each(
      Object.entries({
        run: () => Promise.reject(new PublicError(HOLD)),
        "a step, after a wait": () => step("check", refuse).finally(() => wait.for("1s")),
        "a subtask's subtask": () => outer.triggerAndWait({}).unwrap(),
        prepareStep: ({ streamText }) => streamText({ model: scriptedModel([]), prompt: "Hi", prepareStep: refuse }),
        "a model's middleware": ({ streamText }) => streamText({ model: guarded(), prompt: "Hi" }),
      }),
    )("from %s, it is the turn's error", async (name, run) => {
      const app = mockChatAgent(chat.agent({ id: "support", run }), { replay, tasks: [inner, outer] });
      await app.send("Hi");
      await app.advance("2m");
      expect(await app.reply()).toMatchObject({ status: "idle", error: HOLD });
      expect(refuse).toHaveBeenCalledTimes(name === "run" ? 0 : 1);
      expect((await traceOf(app))[0].attributes.error.message).toContain(HOLD);
    });

    const clerk = chat.agent({ id: "clerk", run: refuse });
    test.each([
      ["a tool", toolOf(refuse)],
      ["a subtask", outer.asTool()],
      ["a sub-agent", clerk.asTool()],
    ])("from %s, it is the tool's error, and the model goes on", async (_, use) => {
      const toolPolicy = { use: { retry: { maxAttempts: 3 } } };
      const { reply } = await throughTool(use, { tasks: [inner, outer], subagents: [clerk], toolPolicy });
      expect([toolPart(reply).errorText, reply.text, refuse.mock.calls.length]).toEqual([HOLD, "Sorry.", 1]);
    });

    test("from onAction and from an agent that is asked, it is the refusal", async () => {
      const acting = agentWith({}, { actionSchema: z.object({ type: z.literal("pay") }), onAction: refuse });
      const app = mockChatAgent(acting, { replay, model: scriptedModel(["Hello."]) });
      await app.send("Hi");
      await expect(app.action({ type: "pay" })).rejects.toMatchObject({ code: "invalid_action", message: HOLD });

      const asking = mockTask(
        taskOf(() => clerk.ask("Hi")),
        { replay, agents: [clerk] },
      );
      expect((await (await asking.trigger({})).retrieve()).error.message).toBe(HOLD);
    });

    test("it comes back from the journal as a PublicError", async () => {
      const job = taskOf(() => step("check", refuse).catch((error) => [error instanceof PublicError, error.name]));
      expect(await (await mockTask(job, { replay }).trigger({})).result()).toEqual([true, "OnHold"]);
    });
  });

  describe("a provider's own text", () => {
    const SECRET = "Organisation org-123 is over its quota";
    const refusing = () =>
      scriptedModel(() => new ai.APICallError({ message: SECRET, statusCode: 400, url: "", requestBodyValues: {} }));
    const ask = (generate, model = refusing()) => generate({ model, prompt: "Hi" }).then(({ text }) => text);
    const inner = taskOf(() => ask(generateText), "inner");
    const outer = taskOf(() => inner.triggerAndWait({}).unwrap());
    const binding = () => scriptedModel(() => new Error(SECRET));
    const raw = taskOf(() => ask(generateText, binding()), "raw");
    const clerk = agentWith({ model: refusing() }, { id: "clerk" });
    const rethrow = (cause) => Promise.reject(new Error(`No summary: ${cause.message}`, { cause }));

    test.each([
      ["a subtask", inner.asTool()],
      ["a subtask's subtask", outer.asTool()],
      ["a subtask whose model throws a bare error", raw.asTool()],
      ["a sub-agent", clerk.asTool()],
      ["a tool that calls a model", toolOf(() => ask(ai.generateText))],
      ["a tool whose model throws a bare error", toolOf(() => ask(ai.generateText, binding()))],
      ["a tool that quotes the error", toolOf(() => ask(generateText).catch(rethrow))],
    ])("from %s reaches the trace, and neither the visitor nor the model", async (_, use) => {
      const { app, model, reply } = await throughTool(use, { tasks: [inner, outer, raw], subagents: [clerk] });
      expect(toolPart(reply).errorText).toContain("A model call failed. Please try again.");
      expect(JSON.stringify([reply, model.calls])).not.toContain("org-123");
      expect(JSON.stringify(await traceOf(app))).toContain(SECRET);
    });

    test("from a tool call's repair does not reach the visitor", async () => {
      const tools = { use: ai.tool({ inputSchema: z.object({ id: z.number() }), execute: () => "ok" }) };
      const repairToolCall = () => step("repair", () => ask(ai.generateText), { retry: { maxAttempts: 1 } });
      const model = scriptedModel([calling("use"), "Sorry."]);
      const reply = await mockChatAgent(agentWith({ model, tools, repairToolCall }), { replay }).send("Hi");
      expect(toolPart(reply).errorText).toContain("A model call failed.");
      expect(JSON.stringify(reply)).not.toContain("org-123");
    });

    test("a tool's own error, and what was wrong with a call, are shown as they are", async () => {
      const own = await throughTool(
        toolOf(() => Promise.reject(Object.assign(new Error("No such order."), { isRetryable: false }))),
      );
      expect(toolPart(own.reply).errorText).toBe("Error: No such order.");
      const invalid = await throughTool(ai.tool({ inputSchema: z.object({ id: z.number() }), execute: () => "ok" }));
      expect(toolPart(invalid.reply).errorText).toMatch(/Invalid input for tool use[\s\S]*expected number/);
    });
  });

  describe("messageMetadata", () => {
    test("is merged, and each part has its say once, through a wait, a crash and an approval", async () => {
      const nap = taskOf(() => wait.for("1h"), "nap");
      const messageMetadata = ({ part, metadata, auth }) => {
        if (part.type === "start")
          return { times: { [metadata ? "resumed" : "began"]: Date.now() }, for: auth.subject };
        if (part.type === "finish-step") return { steps: (metadata.steps ?? 0) + 1 };
        if (part.type === "text-delta") return { characters: (metadata.characters ?? 0) + part.text.length };
        if (part.type === "finish") return { ended: part.finishReason };
      };
      const agent = agentWith({ ...refunding, tools: { ...refunding.tools, nap: nap.asTool() } }, { messageMetadata });
      const model = scriptedModel([{ text: "One moment.", ...calling("nap") }, calling("refund"), "Done."]);
      const app = mockChatAgent(agent, { replay, model, tasks: [nap] });
      const { began } = (await app.send("Hi")).message.metadata.times;
      await app.crash();
      await app.advance("1h");
      expect((await app.reply()).message.metadata).toMatchObject({ times: { began }, steps: 2, ended: "tool-calls" });
      await app.crash();
      const { metadata } = (await app.approve()).message;
      const times = { began, resumed: expect.toSatisfy((time) => time > began + 3_600_000) };
      expect(metadata).toEqual({ times, for: "test-user", steps: 3, characters: 16, ended: "stop" });
      expect((await traceOf(app))[0].attributes.metadata).toEqual(metadata);
    });

    test.each([
      [() => ({ huge: "x".repeat(20_000) }), "16 KiB"],
      [() => JSON.parse("{"), "JSON"],
      [async () => ({}), "cannot be async"],
      [() => "text", "must return an object"],
    ])("a bad value costs only itself, and the trace says why: %#", async (bad, why) => {
      const messageMetadata = ({ part }) => (part.type === "start" ? { kept: true } : bad());
      const app = mockChatAgent(agentWith({}, { messageMetadata }), { replay, model: scriptedModel(["Hello."]) });
      const { text, message } = await app.send("Hi");
      expect([text, message.metadata]).toEqual(["Hello.", { kept: true }]);
      const [turn, ...spans] = await traceOf(app);
      const warning = { name: expect.stringContaining(why), parentId: turn.id };
      expect(spans.filter(({ kind }) => kind === "log")).toMatchObject([warning]);
    });

    test("is in a sub-agent's message", async () => {
      const messageMetadata = ({ part }) => (part.type === "finish" ? { by: "clerk" } : undefined);
      const clerk = agentWith({ model: scriptedModel(["Done."]) }, { id: "clerk", messageMetadata });
      const { reply } = await throughTool(clerk.asTool(), { subagents: [clerk] });
      expect([toolPart(reply).output.metadata, reply.message.metadata]).toEqual([{ by: "clerk" }, undefined]);
    });
  });

  test("a quiet turn says why, and one that waits for the person does not", async () => {
    const nap = taskOf(() => wait.for("1h"), "nap");
    const flaky = vi.fn().mockRejectedValueOnce(new Error("Once.")).mockResolvedValue("ok");
    const tools = { ...refunding.tools, nap: nap.asTool(), flaky: toolOf(flaky) };
    const toolPolicy = { flaky: { retry: { maxAttempts: 2, minTimeoutInMs: 20_000, randomize: false } } };
    const model = scriptedModel([calling("nap"), calling("flaky"), calling("refund"), { hang: true }]);
    const app = mockChatAgent(agentWith({ ...refunding, tools, toolPolicy }), { replay, model, tasks: [nap] });
    const workingAfter = async (duration) => {
      await app.advance(duration);
      return (await app.reply()).working;
    };
    expect((await app.send("Hi")).working).toEqual({ reason: "tool", tools: ["nap"] });
    expect(await workingAfter("1h")).toEqual({ reason: "retry", tools: ["flaky"] });
    expect(await workingAfter("1h")).toBe(null);
    expect((await app.approve()).working).toBe(null);
    expect(await workingAfter("14s")).toEqual({ reason: "thinking", tools: [] });
    expect((await app.stop()).working).toBe(null);
    expect(app.dataParts).toEqual([]);
  });
});

test("a fixed reply that a replay gives follows the tools that had run", async () => {
  let closed = false;
  const tools = { close: toolOf(() => (closed = true)) };
  const agent = chat.agent({
    id: "support",
    run: ({ messages, streamText }) =>
      closed ? chat.reply("Closed.") : streamText({ model: "real", messages, tools }),
  });
  const app = mockChatAgent(agent, { replay: false, model: scriptedModel([calling("close")]) });
  const reply = await app.crash({ after: "close" }, () => app.send("Hi"));
  expect([toolPart(reply).output, reply.text, reply.status]).toEqual([true, "Closed.", "idle"]);
});

test("an agent that returns bare text is told of chat.reply()", async () => {
  const { error } = await mockChatAgent(chat.agent({ id: "support", run: () => "Hello." })).send("Hi");
  expect(error).toMatch(/must return .* chat\.reply\(\)/);
});

test("chat.reply() refuses what is not text", () => {
  for (const text of [undefined, " ", { text: "Hi" }]) expect(() => chat.reply(text)).toThrow(/takes the text/);
  expect(() => chat.reply("x".repeat(2_000_000))).toThrow(/1 MiB/);
});
