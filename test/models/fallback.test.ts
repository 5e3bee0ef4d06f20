import { createProviderRegistry, customProvider, isStepCount, tool } from "ai";
import { generateText, step, streamText, task } from "stint";
import { mockChatAgent, mockTask, scriptedModel } from "stint/test";
import { expect, test, vi } from "vitest";
import { z } from "zod";
import { agentWith, apiError, named, spansOf } from "./support.ts";

const look = tool({ inputSchema: z.object({}), execute: () => "seen" });
const never = () => new Promise(() => {});
const pair = (first, second) => [named("first", scriptedModel(first)), named("second", scriptedModel(second))];

test.each([
  ["an outage", [apiError(521)], "0s"],
  ["an overload", [apiError(529)], "0s"],
  ["a long retry-after", [apiError(429, { headers: { "retry-after": "21600" } })], "0s"],
  ["a key that is refused", [apiError(401)], "0s"],
  ["a model that is gone", [apiError(404)], "0s"],
  ["a stall", never, "28s"],
  ["a stream cut half way", [{ text: "Your refund of $1", error: new Error("Cut.") }], "0s"],
])("takes over on %s, and is traced as itself", async (_, script, wait) => {
  const [model, backup] = pair(script, ["From the backup."]);
  const chat = mockChatAgent(agentWith({ model, fallback: [backup] }));
  await chat.send("Hi");
  await chat.advance(wait);
  expect(await chat.reply()).toMatchObject({ text: "From the backup.", error: null });
  expect((await spansOf(chat)).map(({ name, status, attributes }) => [name, status, attributes.fallbackFor])).toEqual([
    ["first", "error", undefined],
    ["second", "ok", "first"],
  ]);
});

test("a request that is wrong in itself is not sent to another model", async () => {
  const [model, backup] = pair([apiError(400)], []);
  expect((await mockChatAgent(agentWith({ model, fallback: [backup] })).send("Hi")).error).not.toBeNull();
  expect(backup.calls).toEqual([]);
});

test("it finishes the turn that it took over, and the next turn starts with the first model", async () => {
  const [model, backup] = pair([apiError(503), "Back."], [{ toolCalls: [{ name: "look" }] }, "Done."]);
  const chat = mockChatAgent(agentWith({ model, fallback: [backup], tools: { look } }));
  expect([(await chat.send("Hi")).text, (await chat.send("Again")).text]).toEqual(["Done.", "Back."]);
});

test("when all are failing, each is asked when it is ready, and a crash forgets nothing", async () => {
  const [model, backup] = pair(
    [apiError(429, { headers: { "retry-after": "600" } })],
    [apiError(503), apiError(503), "Done."],
  );
  const broken = scriptedModel([apiError(401)]);
  const run = async () => (await generateText({ model, fallback: [backup, broken], prompt: "Go" })).text;
  const app = mockTask(task({ id: "job", run }));
  const started = await app.trigger();
  await app.crash();
  expect(await started.retrieve()).toMatchObject({ output: "Done." });
  expect([model, backup, broken].map(({ calls }) => calls.length)).toEqual([1, 3, 1]);
});

test("in a sub-agent, and in a task's stream", async () => {
  const [model, backup] = pair(
    () => ({ text: "Half", error: apiError(529) }),
    () => "Whole.",
  );
  const helper = agentWith({ model, fallback: backup }, { id: "helper" });
  const job = task({
    id: "job",
    async run() {
      const caller = scriptedModel([{ toolCalls: [{ name: "helper", input: { prompt: "Go" } }] }]);
      const { toolResults } = await generateText({ model: caller, prompt: "Go", tools: { helper: helper.asTool() } });
      return [
        toolResults[0].output.parts.at(-1).text,
        await streamText({ model, fallback: [backup], prompt: "Go" }).text,
      ];
    },
  });
  expect(await (await mockTask(job, { subagents: [helper] }).trigger()).result()).toEqual(["Whole.", "Whole."]);
});

test("by name, priced as the model that answered, and without the first provider's headers", async () => {
  const [model, backup] = pair([apiError(529)], [{ text: "Done.", usage: { inputTokens: 1e6 }, modelId: "second" }]);
  backup.provider = "other";
  const models = createProviderRegistry({ other: customProvider({ languageModels: { second: backup } }) });
  const prices = { first: { input: 100 }, second: { input: 2 } };
  const agent = agentWith({ model, fallback: ["other:second"], headers: { authorization: "Bearer first" } });
  const chat = mockChatAgent(agent, { models, prices });
  await chat.send("Hi");
  expect((await spansOf(chat)).at(-1).attributes["gen_ai.usage.cost"]).toBe(2);
  expect([model.calls[0].headers.authorization, backup.calls[0].headers]).toEqual(["Bearer first", undefined]);
});

test("it is given the bytes of a link that only the first model can follow", async ({ onTestFinished }) => {
  const fetching = vi.spyOn(globalThis, "fetch").mockResolvedValue(new Response("pixels"));
  onTestFinished(() => fetching.mockRestore());
  const [model, backup] = pair([apiError(529)], ["Seen."]);
  backup.supportedUrls = { "application/pdf": [/^https:/] };
  const files = ["image/png", "application/pdf"].map((mediaType) => ({
    type: "file",
    mediaType,
    url: "https://files.example/a",
  }));
  expect((await mockChatAgent(agentWith({ model, fallback: [backup] })).send(files)).text).toBe("Seen.");
  const kinds = [model, backup].map(({ calls }) => calls[0].prompt[0].content.map(({ data }) => data.type).join());
  expect(kinds).toEqual(["url,url", "data,url"]);
});

test("inside a step, where the call is not durable", async () => {
  const [model, backup] = pair([apiError(529)], [{ toolCalls: [{ name: "look" }] }]);
  const ask = () =>
    generateText({ model, fallback: [backup], prompt: "Go", tools: { look }, stopWhen: isStepCount(1) });
  const run = () => step("ask", async () => (await ask()).toolResults[0].output);
  expect(await (await mockTask(task({ id: "job", run })).trigger()).result()).toBe("seen");
});

test.each([
  [[undefined], /fallback takes up to 8 language models/],
  [["nobody:none"], /no model "nobody:none"/],
])("the mistake %j shows before the first model is ever down", async (fallback, message) => {
  const chat = mockChatAgent(agentWith({ model: scriptedModel([]), fallback }), { models: createProviderRegistry({}) });
  expect((await chat.send("Hi")).error).toMatch(message);
});
