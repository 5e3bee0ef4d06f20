import { expect, test } from "vitest";
import { budgets } from "../../src/budgets/index.ts";
import { chat, generateText, step, task } from "../../src/index.ts";
import { mockChatAgent, mockTask, scriptedModel } from "../../src/testing/index.ts";

/** A model that notes who asked, and in which minute. */
function limited(limit) {
  const now = new Date("2030-01-01");
  const heard = [];
  const answer = ({ prompt }) => {
    heard.push(`${prompt.at(-1).content[0].text} ${Math.floor((Date.now() - now.getTime()) / 60_000)}`);
    return "Hi.";
  };
  const model = scriptedModel(answer, { modelId: "m", usage: { inputTokens: 100, outputTokens: 900 } });
  const ask = async (prompt) => (await generateText({ model, prompt, maxOutputTokens: 1500 })).text;
  return { heard, model, ask, options: { now, plugins: [budgets({ models: { "stint:M": limit } })] } };
}

test("calls wait their turn through a crash, and tenants take turns", async () => {
  const { heard, ask, options } = limited({ requestsPerMinute: 2 });
  const app = mockTask(task({ id: "ask", run: ask }), options);
  const runs = [];
  for (const tenant of "aaaaaabb") runs.push(await app.trigger(tenant, { tenant }));
  expect(await runs[2].status()).toBe("WAITING");
  await app.crash();
  for (const run of runs) expect(await run.result()).toBe("Hi.");
  expect(heard.toSorted()).toEqual(["a 0", "a 0", "a 1", "a 2", "a 3", "a 3", "b 1", "b 2"]);
  expect((await runs[5].cost()).calls).toBe(1);
});

test.each([
  ["as steps", (ask) => ask],
  ["inside steps", (ask) => (prompt) => step("ask", () => ask(prompt))],
])("tokens count as the worst case until the usage is known, for calls %s", async (_, wrap) => {
  const { heard, ask, options } = limited({ tokensPerMinute: 4000 });
  const run = () => Promise.all([..."xxxx"].map(wrap(ask)));
  await (await mockTask(task({ id: "ask", run }), options).trigger(null)).result();
  expect(heard).toEqual(["x 0", "x 0", "x 0", "x 1"]);
});

test("a chat is told at once that it waits, and is answered in its turn", async () => {
  const { model, options } = limited({ requestsPerMinute: 1 });
  const agent = chat.agent({ id: "a", run: ({ messages, streamText }) => streamText({ model, messages }) });
  const session = mockChatAgent(agent, options);
  await session.send("One");
  expect(await session.send("Two")).toMatchObject({ text: "", error: null, working: { reason: "waiting" } });
  await session.advance("62s");
  expect(await session.reply()).toMatchObject({ text: "Hi.", working: null });
});

test("a call whose step times out while it waits is never made", async () => {
  const { heard, ask, options } = limited({ requestsPerMinute: 1 });
  const run = () =>
    step("twice", async () => [await ask("x"), await ask("y")], { timeout: "5s", retry: { maxAttempts: 1 } });
  const app = mockTask(task({ id: "ask", run }), options);
  await expect((await app.trigger(null)).result()).rejects.toThrow("timed out");
  await app.advance("2m");
  expect(heard).toEqual(["x 0"]);
});
