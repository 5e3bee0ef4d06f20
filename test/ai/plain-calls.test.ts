import { createOpenAI } from "@ai-sdk/openai";
import * as ai from "ai";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { z } from "zod";
import { chat, generateText, runs, step, task, wait } from "../../src/index.ts";
import { mockChatAgent, mockTask, scriptedModel } from "../../src/testing/index.ts";

const sent = vi.fn();
beforeEach(() => {
  sent.mockReset().mockImplementation(async () => Response.json({ error: { message: "Reached." } }, { status: 400 }));
  vi.stubGlobal("fetch", sent);
  vi.spyOn(console, "error").mockImplementation(() => {});
});
afterEach(() => {
  vi.unstubAllGlobals();
  vi.restoreAllMocks();
});

const openai = createOpenAI({ apiKey: "key", baseURL: "https://provider.test" });
const text = { model: openai.chat("m"), prompt: "Hi" };
const schema = z.object({});
const reranker = { specificationVersion: "v4", provider: "acme", modelId: "m", doRerank: () => sent() };
const CALLS = {
  agent: (more) => new ai.ToolLoopAgent({ model: text.model, ...more }).generate({ prompt: "Hi" }),
  generateText: (more) => ai.generateText({ ...text, ...more }),
  streamText: (more) => ai.streamText({ ...text, ...more }).text,
  generateObject: (more) => ai.generateObject({ ...text, schema, ...more }),
  embed: (more) => ai.embed({ model: openai.embeddingModel("m"), value: "a", ...more }),
  embedMany: (more) => ai.embedMany({ model: openai.embeddingModel("m"), values: ["a"], ...more }),
  generateSpeech: (more) => ai.generateSpeech({ model: openai.speech("m"), text: "a", ...more }),
  transcribe: (more) => ai.transcribe({ model: openai.transcription("m"), audio: new Uint8Array(8), ...more }),
  generateImage: (more) => ai.generateImage({ model: openai.image("m"), prompt: "a", ...more }),
};

async function runOf(run) {
  const started = await mockTask(task({ id: "job", run })).trigger();
  return started.retrieve();
}

const REFUSED = { status: "FAILED", attempt: 1, error: { message: expect.stringMatching(/durable\(.*step\(\)/) } };

test.each(Object.keys(CALLS))("%s outside a step is refused, once, before any request", async (name) => {
  for (const telemetry of [undefined, { isEnabled: false }, { integrations: [] }])
    expect(await runOf(() => CALLS[name]({ telemetry })), JSON.stringify(telemetry)).toMatchObject(REFUSED);
  expect(sent).not.toHaveBeenCalled();

  await runOf(() =>
    step("ask", () =>
      CALLS[name]()
        .catch(() => null)
        .then(() => null),
    ),
  );
  await CALLS[name]().catch(() => {});
  expect(sent).toHaveBeenCalledTimes(2);
});

test("so are calls of models that send no request of their own", async () => {
  const pay = vi.fn();
  const model = scriptedModel([{ toolCalls: [{ name: "pay" }] }, "Done."]);
  const agent = new ai.ToolLoopAgent({ model, tools: { pay: ai.tool({ inputSchema: schema, execute: pay }) } });
  for (const call of [
    () => agent.generate({ prompt: "Pay" }).then(() => wait.for("1d")),
    () => agent.stream({ prompt: "Pay" }),
    () => ai.streamObject({ model, prompt: "Hi", schema }),
    () => ai.rerank({ model: reranker, query: "q", documents: ["d"] }),
  ])
    expect(await runOf(call)).toMatchObject(REFUSED);
  expect([model.calls, pay.mock.calls, sent.mock.calls]).toEqual([[], [], []]);
});

test("in a hook of Stint's own loop it is refused too, and the trace says so, though the SDK swallows it", async () => {
  const titler = scriptedModel(["Title"]);
  const title = async () => (await ai.generateText({ model: titler, prompt: "Name it" })).text;
  const asking = (onEnd) => async () =>
    (await generateText({ model: scriptedModel(["Hi"]), prompt: "Hi", onEnd })).text;
  const app = mockTask(task({ id: "job", run: asking(title) }), { replay: false });
  const run = await app.trigger();
  expect([await run.result(), titler.calls]).toEqual(["Hi", []]);
  await app.advance("5s");
  expect(JSON.stringify(await runs.trace(run.id))).toContain("durable(agent)");

  expect(await runOf(asking(() => step("title", title)))).toMatchObject({ output: "Hi" });
  expect(titler.calls).toHaveLength(1);
});

test("an agent's turn is refused, and its tools, hooks and storage are free to call a model", async () => {
  const helper = scriptedModel(() => "Helped");
  const used = new Set();
  const help = (where) => ai.generateText({ model: helper, prompt: "Help" }).then(() => void used.add(where));
  const tools = { help: ai.tool({ inputSchema: schema, execute: () => help("tool") }) };
  const agent = chat.agent({
    id: "support",
    onTurnComplete: () => help("hook"),
    storage: { load: async () => ({ messages: [] }), save: () => help("storage") },
    async run({ messages, streamText, clientData }) {
      if (clientData) await help("run");
      return streamText({ model: "real", messages, tools, stopWhen: ai.isStepCount(3) });
    },
  });
  const app = mockChatAgent(agent, { model: scriptedModel([{ toolCalls: [{ name: "help" }] }, "Done."]) });
  expect(await app.send("Hi")).toMatchObject({ text: "Done." });
  expect(console.error).not.toHaveBeenCalled();
  expect((await app.send("Hi", { clientData: true })).error).toContain("durable(agent)");
  expect(used).toEqual(new Set(["tool", "hook", "storage"]));
});

test("other requests outside a step go as before", async () => {
  const post = async () => (await fetch("https://shop.test", { method: "POST", body: "{}" })).status;
  expect(await runOf(post)).toMatchObject({ output: 400 });
  expect(fetch).toHaveBeenCalled();
});
