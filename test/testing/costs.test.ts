import { createOpenAI } from "@ai-sdk/openai";
import { isStepCount, wrapLanguageModel } from "ai";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { chat, generateText, streamText, task, traces, wait } from "../../src/index.ts";
import { mockChatAgent, mockTask, scriptedModel } from "../../src/testing/index.ts";

const prices = { large: { input: 10, output: 50, cachedInput: 1, cacheWrite: 20 }, small: { input: 1, output: 2 } };
const usage = { inputTokens: 1000, outputTokens: 100 };
const [LARGE, SMALL] = [0.015, 0.0012];
const dollars = (cost) => expect.closeTo(cost, 10);
const calling = (name, input = {}) => ({ toolCalls: [{ name, input }] });

const asking = (model, call = generateText) =>
  task({
    id: "ask",
    schema: z.object({}),
    async run() {
      const text = await (await call({ model, prompt: "Hi" })).text;
      await wait.for("1h");
      return text;
    },
  });

async function costOf(defined, options) {
  const run = await mockTask(defined, { prices, ...options }).trigger({});
  await run.result();
  return run.cost();
}

describe.each([generateText, streamText])("through %o", (call) => {
  test("a scripted model is priced as the model whose place it takes, once however often it is replayed", async () => {
    const all = { ...usage, cachedInputTokens: 500, cacheWriteTokens: 100, reasoningTokens: 40 };
    expect(await costOf(asking("large", call), { model: scriptedModel([{ text: "Hi", usage: all }]) })).toEqual({
      cost: dollars(0.004 + 0.0005 + 0.002 + 0.005),
      calls: 1,
      unpricedCalls: 0,
      inputTokens: 1000,
      cachedInputTokens: 500,
      outputTokens: 100,
      reasoningTokens: 40,
    });
  });

  test.each([
    ["a name", "openai/gpt-4o", {}, "Hi", 0.0035],
    ["a provider's model", createOpenAI({ apiKey: "unused" })("gpt-4o"), {}, "Hi", 0.0035],
    ["its own id", "large", { modelId: "small" }, "Hi", SMALL],
    ["the id in a reply", "large", {}, { text: "Hi", modelId: "small" }, SMALL],
  ])("it is priced by %s", async (_, real, options, reply, cost) => {
    const model = scriptedModel([reply], { usage, ...options });
    expect((await costOf(asking(real, call), { model })).cost).toEqual(dollars(cost));
  });

  test("middleware that switches model is priced and counted as the one that answered", async () => {
    const backup = scriptedModel([{ text: "Hi", modelId: "small" }], { usage });
    const middleware = {
      wrapGenerate: ({ params }) => backup.doGenerate(params),
      wrapStream: ({ params }) => backup.doStream(params),
    };
    const model = wrapLanguageModel({ model: scriptedModel([], { modelId: "large" }), middleware });
    expect((await costOf(asking(model, call))).cost).toEqual(dollars(SMALL));
    const { data } = await traces.query({ from: "modelCalls", groupBy: ["model"] });
    expect(data).toEqual([{ model: "small", count: 1 }]);
  });
});

test("a chat's cost covers its turns, subtasks and sub-agents", async () => {
  const ask = asking("small");
  const agent = (id, model, tools) =>
    chat.agent({
      id,
      run: ({ messages, streamText }) => streamText({ model, messages, tools, stopWhen: isStepCount(5) }),
    });
  const clerk = agent("clerk", "small");
  const desk = agent("desk", "large", { clerk: clerk.asTool(), ask: ask.asTool() });
  const replies = [calling("clerk", { prompt: "Go" }), "Done.", calling("ask"), "Asked.", "All done."];
  const app = mockChatAgent(desk, {
    model: scriptedModel(replies, { usage }),
    prices,
    subagents: [clerk],
    tasks: [ask],
  });

  await app.send("Hi");
  expect(await app.cost()).toMatchObject({ calls: 4, cost: dollars(2 * LARGE + 2 * SMALL) });
  await app.advance("1h");
  expect(await app.cost()).toMatchObject({ calls: 5, cost: dollars(3 * LARGE + 2 * SMALL) });
  expect(await (await app.runs(ask))[0].cost()).toMatchObject({ calls: 1, cost: dollars(SMALL) });
});

test("a model with no price costs null", async () => {
  const spend = await costOf(asking("unheard-of"), { model: scriptedModel(["Hi"], { usage }) });
  expect(spend).toMatchObject({ cost: null, unpricedCalls: 1, inputTokens: 1000 });
});

test.each([
  [{ promptTokens: 5 }, /whole numbers for inputTokens/],
  [{ inputTokens: -1 }, /whole numbers/],
  [{ inputTokens: "5" }, /whole numbers/],
  [{ cachedInputTokens: 5 }, /does not add up/],
])("the usage %j fails the test", async (usage, message) => {
  expect(() => scriptedModel([], { usage })).toThrow(message);
  await expect(costOf(asking("large"), { model: scriptedModel([{ usage }]) })).rejects.toThrow(message);
});
