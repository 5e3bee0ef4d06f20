// The stand-in providers, through the plain AI SDK: what other tests take on trust.
import { generateText, isStepCount, streamText, tool } from "ai";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { z } from "zod";
import { png } from "../harness/providers/media.ts";
import { connect, PACKAGES } from "../harness/providers/packages.ts";
import { Providers } from "../harness/providers/server.ts";
import { callTool, reasoning } from "../harness/world.ts";

const providers = new Providers();
beforeAll(async () => void (await providers.start()));
afterAll(() => providers.stop());

const tools = { lookup: tool({ inputSchema: z.object({}), execute: () => "found" }) };
const user = (content) => ({ role: "user", content });
const file = (data, mediaType = "image/png") => ({ type: "file", data, mediaType });

function open(name, replies, options) {
  const id = crypto.randomUUID();
  providers.script(id, replies, options);
  const settings = { ...connect(name, `${providers.url}/${id}`), tools, stopWhen: isStepCount(5), maxRetries: 0 };
  const ask = (messages, more) => generateText({ ...settings, messages, ...more });
  const verdict = (...request) =>
    ask(...request).then(
      () => "accepted",
      (error) => `${error.statusCode} ${error.responseBody}`,
    );
  const history = async () => [user("Go"), ...(await ask([user("Go")])).responseMessages, user("More")];
  return { ...providers.scope(id), settings, verdict, history };
}

describe.each(PACKAGES)("%s", (name) => {
  test.each(Object.entries({ generateText, streamText }))("answers %s", async (_, call) => {
    const { settings, prompts } = open(name, [
      [reasoning("Hm."), "Wait.", callTool("lookup")],
      ["Do", "ne."],
    ]);
    const result = await call({ ...settings, prompt: "Go" });
    expect([await result.text, (await result.usage).totalTokens]).toEqual(["Done.", 236]);
    expect(prompts[1]).toEqual(["user: Go", "reasoning: Hm.", "assistant: Wait.", "call: lookup {}", "result: found"]);
  });

  test("refuses half an emoji and what is no image, and keeps each request", async () => {
    const { verdict, requests, refusals } = open(name, [["Hi."]]);
    expect(await verdict([user("🔥".slice(0, 1))])).toMatch(/^400 .*JSON/);
    expect(await verdict([user([file(Buffer.from("<svg/>"), "image/svg+xml")])])).toMatch(/^400 .*image/);
    expect(await verdict([user([file(png()), { type: "text", text: "🔥 \\ud83d" }])])).toBe("accepted");
    expect(requests.map(({ refusal }) => refusal)).toEqual([...refusals, undefined]);
  });

  test("counts Chinese and images against its window", async () => {
    const { verdict } = open(name, [["Hi."]], { contextWindow: 2000 });
    const tooLong = /^400 .*(context_length_exceeded|prompt is too long|exceeds the maximum number of tokens)/;
    expect(await verdict([user("订单".repeat(2000))])).toMatch(tooLong);
    expect(await verdict([user(Array(2).fill(file(png({ width: 1500, height: 1500 }))))])).toMatch(tooLong);
    expect(await verdict([user("ab".repeat(2000))])).toBe("accepted");
  });
});

test("OpenAI forgets, later or at once, and refuses a call with an odd name", async () => {
  const later = open("openai", [[reasoning("Hm."), "Hi."]]);
  const history = await later.history();
  later.forget();
  expect(await later.verdict(history)).toMatch(/^404 .*not found\."/);
  const never = open("openai", [[reasoning("Hm."), "Hi."]], { zeroRetention: true });
  expect(await never.verdict(await never.history())).toMatch(/^404 .*Zero Data Retention/);
  expect(await open("openai", [[callTool("orders.look up")]]).verdict([user("Go")])).toMatch(/does not match pattern/);
});

test("Claude's thinking is bound to its instructions and tools, unless it may be dropped", async () => {
  const { history, verdict, prompts } = open("anthropic", [[reasoning("Hm."), "Hi."], ["Yes."]]);
  const messages = await history();
  for (const change of [{ instructions: "New." }, { tools: {} }])
    expect(await verdict(messages, change)).toMatch(/different conversation/);
  const anthropic = { thinking: { blockBinding: { prefixMismatchBehavior: "drop_block" } } };
  expect(await verdict(messages, { tools: {}, providerOptions: { anthropic } })).toBe("accepted");
  expect(prompts[1]).toEqual(["user: Go", "assistant: Hi.", "user: More"]);
  expect(await verdict([user([file(png({ width: 8001 }))])])).toMatch(/8000 pixels/);
});

test("Gemini checks its signatures, and what comes before a call", async () => {
  const { history, verdict } = open("google", [[callTool("lookup")], ["Hi."]]);
  const messages = await history();
  expect(await verdict(messages.slice(1))).toMatch(/function call turn comes immediately after/);
  messages[1].content[0].providerOptions.google.thoughtSignature = "other";
  expect(await verdict(messages)).toMatch(/Corrupted thought signature/);
});
