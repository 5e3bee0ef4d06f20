import { tool } from "ai";
import { expect, onTestFinished, test, vi } from "vitest";
import { z } from "zod";
import { chat, chats, createApp, generateText, streamText, task } from "../../src/index.ts";
import { defaultPlace } from "../../src/tasks/definition.ts";
import { mockChatAgent, mockTask, scriptedModel } from "../../src/testing/index.ts";
import { session } from "../../workers/support/session.ts";

const calling = (name, input = {}) => ({ toolCalls: [{ name, input }] });

test("under a jurisdiction, steps stay in their objects unless runOn says otherwise", () => {
  onTestFinished(() => void createApp({}));
  const placeOf = (options) => createApp(options) && defaultPlace();
  const options = [{ jurisdiction: "eu" }, { jurisdiction: "eu", runOn: "consumer" }, { jurisdiction: "" }];
  expect(options.map(placeOf)).toEqual(["object", "consumer", undefined]);
});

test("history.set keeps the older messages that all() did not give, and otherwise replaces everything", async () => {
  const agent = chat.agent({
    id: "desk",
    run: () => chat.reply("Hi"),
    actionSchema: z.object({ type: z.enum(["filter", "clear"]) }),
    onAction: ({ action }) =>
      chat.history.set(action.type === "clear" ? [] : chat.history.all().filter(({ id }) => id !== "m500")),
  });
  const app = mockChatAgent(agent);
  await app.send("Hi");
  const ids = Array.from({ length: 1005 }, (_, index) => `m${index}`);
  const messages = ids.map((id) => ({ id, role: "user", parts: [{ type: "text", text: id }] }));
  await chats.loadTranscript("test-chat", messages);
  await app.action({ type: "filter" });
  expect((await app.messages()).map(({ id }) => id)).toEqual(ids.filter((id) => id !== "m500"));
  await app.action({ type: "clear" });
  expect(await app.messages()).toEqual([]);
});

test("a data part that run writes again after an approval is kept once", async () => {
  const model = scriptedModel([calling("pay"), "Paid."]);
  const pay = tool({ inputSchema: z.object({}), needsApproval: true, execute: () => "Done" });
  const agent = chat.agent({
    id: "desk",
    run({ messages, streamText, writer }) {
      for (const data of ["same", "same", messages.length]) writer.write({ type: "data-note", data });
      return streamText({ model, messages, tools: { pay } });
    },
  });
  const app = mockChatAgent(agent);
  await app.send("Pay");
  const { parts } = (await app.approve()).message;
  expect(parts.filter(({ type }) => type === "data-note").map(({ data }) => data)).toEqual(["same", "same", 1, 3]);
});

test("a sub-agent's clientDataSchema checks what its parent was given", async () => {
  const seen = vi.fn();
  const clerk = chat.agent({
    id: "clerk",
    clientDataSchema: z.object({ limit: z.number().max(100), currency: z.string().default("USD") }),
    run({ clientData }) {
      seen(clientData);
      return chat.reply("Done.");
    },
  });
  const model = scriptedModel(() => calling("clerk", { prompt: "Go" }));
  const run = ({ messages, streamText }) => streamText({ model, messages, tools: { clerk: clerk.asTool() } });
  const app = mockChatAgent(chat.agent({ id: "desk", run }), { subagents: [clerk] });
  const { message } = await app.send("Go", { clientData: { limit: 5000 } });
  expect([message.parts.at(-1).errorText, seen.mock.calls]).toEqual([expect.stringMatching(/schema.*limit/), []]);
  await app.send("Go", { clientData: { limit: 5 } });
  expect(seen).toHaveBeenLastCalledWith({ limit: 5, currency: "USD" });
});

test.each([
  [{ input: 1 }, 0, 1],
  [{ input: 1 }, 10, null],
  [{ input: 1, output: 0 }, 10, 1],
  [{ input: 0 }, 10, 0],
])("at %j, a million tokens in and %i out cost %s", async (rates, outputTokens, cost) => {
  const model = scriptedModel([{ text: "Hi", modelId: "own", usage: { inputTokens: 1e6, outputTokens } }]);
  const ask = task({ id: "ask", run: async () => (await generateText({ model, prompt: "Hi" })).text });
  const run = await mockTask(ask, { prices: { own: rates } }).trigger();
  expect((await run.cost()).cost).toBe(cost);
});

test("experimental_steering is refused, since a replay would lose its messages", async () => {
  const model = scriptedModel(["Hi"]);
  const run = () => streamText({ model, prompt: "Hi", experimental_steering: new ReadableStream() }).text;
  const started = await mockTask(task({ id: "ask", run })).trigger();
  await expect(started.result()).rejects.toThrow("steering: true");
  expect(model.calls).toEqual([]);
});

test("with a real model, the reference app gives visitors a token only on localhost", async () => {
  const statusAt = async (origin, env) => {
    mockTask(task({ id: "job", run() {} }), { env });
    return (await session.request(origin, { method: "POST" })).status;
  };
  expect(await statusAt("https://shop.example", { OPENAI_API_KEY: "unused" })).toBe(403);
  expect(await statusAt("http://localhost:8787", { OPENAI_API_KEY: "unused" })).toBe(200);
  expect(await statusAt("https://shop.example", {})).toBe(200);
  expect(await statusAt("https://shop.example?as=manager", {})).toBe(403);
});
