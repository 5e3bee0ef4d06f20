import { readFileSync } from "node:fs";
import { createAnthropic } from "@ai-sdk/anthropic";
import { createOpenAI } from "@ai-sdk/openai";
import { createGateway, wrapLanguageModel } from "ai";
import { beforeEach, describe, expect, test } from "vitest";
import { describeModelCall } from "../../src/ai/model-spans.ts";
import { createApp, generateText, task, traces } from "../../src/index.ts";
import { mockTask } from "../../src/testing/index.ts";

const THOUSAND = { input: 1000, output: 0 };

/** The rate for a million input tokens that a call is priced at. */
function rate(provider, asked, answered, providerMetadata) {
  const response = { modelId: answered, providerMetadata, tokens: THOUSAND };
  const cost = describeModelCall({ operation: "chat", provider, modelId: asked }, response)["gen_ai.usage.cost"];
  return cost === null ? null : Number((cost * 1000).toFixed(6));
}

const routed = (...attempts) => ({
  gateway: { routing: { modelAttempts: attempts.map(([canonicalSlug, success]) => ({ canonicalSlug, success })) } },
});

const setPrices = (prices) => void createApp({ prices });
beforeEach(() => setPrices());

test.each([
  // Other spellings and snapshots of the model that was asked for.
  ["gateway", "anthropic/claude-fable-5.1", undefined, 10],
  ["gateway", "anthropic/claude-haiku-4.5", "claude-haiku-4-5-20251001", 1],
  ["gateway", "openai/gpt-4o", "gpt-4o-2024-05-13", 5],
  ["openai.responses", "gpt-4o", "gpt-4o-2024-08-06", 2.5],
  ["openai.responses", "gpt-4o-mini", "gpt-4o-mini-2031-01-01", 0.15],
  ["openai.chat", "ft:gpt-4o-mini-2024-07-18:acme::a1B2", undefined, 0.3],
  ["anthropic.messages", "claude-opus-4-0", "claude-opus-4-20250514", 15],
  ["amazon-bedrock", "us.anthropic.claude-haiku-4-5-20251001-v1:0", undefined, 1.1],
  ["google.vertex.chat", "claude-sonnet-4-5@20250929", undefined, 3],
  ["google.generative-ai", "gemini-2.0-flash", "gemini-2.0-flash-001", 0.1],
  ["google.generative-ai", "gemini-flash-latest", "gemini-2.5-flash", 0.3],
  ["azure.responses", "production", "gpt-4o-2024-08-06", 2.5],
  // Variants that the catalogue does not list.
  ["gateway", "anthropic/claude-opus-5.5-fast", undefined, null],
  ["gateway", "anthropic/claude-opus-5.5-fast", "claude-opus-5-5", null],
  ["gateway", "openai/gpt-5-nano-batch", undefined, null],
  ["anthropic.messages", "claude-opus-4-10", undefined, null],
  ["google.generative-ai", "gemini-3.8-flash-lite", undefined, null],
  ["my-proxy", "deepseek-r1-distill-llama-70b", undefined, null],
  // Another model answered.
  ["openai.responses", "gpt-5", "gpt-5-mini-2025-08-07", 0.25],
  ["openai.responses", "gpt-5-mini", "gpt-5-2025-08-07", 1.25],
  ["anthropic.messages", "claude-opus-4-1", "gpt-4o-mini", 0.15],
  ["anthropic.messages", "claude-opus-4-1", "unheard-of", null],
  ["gateway", "anthropic/claude-opus-5.5", "openai/gpt-4o-mini", 0.15],
  ["gateway", "anthropic/claude-opus-5.5", "acme/unheard-of", null],
])("%s, asked for %s and answered by %s: %s", (provider, asked, answered, expected) => {
  expect(rate(provider, asked, answered)).toBe(expected);
});

test("no variant among the gateway's models gets the price of the model that its name begins with", () => {
  const source = readFileSync("node_modules/@ai-sdk/gateway/src/gateway-model-catalog.ts", "utf8");
  const ids = [...new Set(source.match(/(?<=')[\w-]+\/[^']+/g))];
  const priced = ids.filter((id) => rate("gateway", id) !== null);
  expect(priced.length).toBeGreaterThan(80);
  expect(priced.filter((id) => /-(batch|ultrafast|free)$|(claude|gpt|gemini).*-fast$/.test(id))).toEqual([]);
  for (const id of priced) {
    for (const variant of ["-fast-beta", "-ultra", "-nano-x"])
      expect(rate("gateway", id + variant), id + variant).toBeNull();
  }
});

describe("what the provider says beside its answer", () => {
  const OPUS = "anthropic/claude-opus-5.5";

  test.each([
    ["a gateway's fallback", "gateway", OPUS, routed([OPUS, false], ["openai/gpt-4o-mini", true]), 0.15],
    ["a gateway's charge", "gateway", `${OPUS}-fast`, { gateway: { cost: "0.008", marketCost: "0.009" } }, 8],
    ["a gateway's market price", "gateway", OPUS, { gateway: { cost: "0", marketCost: "0.009" } }, 9],
    ["a gateway's nonsense", "gateway", OPUS, { gateway: { cost: "lots", routing: { modelAttempts: 7 } } }, 4],
    ["a tier with rates", "openai", "gpt-5", { openai: { serviceTier: "flex" } }, 0.625],
    ["a tier without", "google", "gemini-2.5-flash", { google: { serviceTier: "priority" } }, null],
    ["the standard tier", "anthropic", "claude-opus-5-5", { anthropic: { serviceTier: "standard" } }, 4],
    ["fast mode", "anthropic", "claude-opus-5-5", { anthropic: { usage: { speed: "fast" } } }, null],
    [
      "Anthropic's fallback in mid-stream",
      "anthropic",
      "claude-fable-5-1",
      { anthropic: { iterations: [{ type: "message" }, { type: "fallback_message", model: "claude-opus-4-8" }] } },
      5,
    ],
  ])("%s", (_, provider, model, metadata, expected) => expect(rate(provider, model, model, metadata)).toBe(expected));

  test("the rates are those of the provider that signed the answer", () => {
    expect(rate("openai", "gpt-5", "gpt-oss-120b", { cerebras: {} })).toBe(rate("cerebras", "gpt-oss-120b"));
    setPrices({ "ollama:gpt-oss-120b": { input: 0 }, "anthropic:claude-opus-4-1": { input: 1 } });
    expect(rate("openai", "gpt-5", "gpt-oss-120b", { ollama: {} })).toBe(0);
    expect(rate("ollama", "gpt-oss-120b", "claude-opus-4-1", { anthropic: {} })).toBe(1);
  });
});

test.each([
  ["openai", "large", "small", 1],
  ["openai", "large", "gpt-4o-mini", 0.15],
  ["openai", "large", "unheard-of", null],
  ["openai", "large", "large-2031-01-01", 90],
  ["openai", "large", "large-mini", null],
  ["my-proxy", "pinned-2031-01-01", "pinned", 3],
  ["openai", "gpt-4o", "gpt-4o-2024-08-06", 2],
  ["anthropic", "claude-opus-4-1", "gpt-4o-2024-08-06", 2],
  ["openai", "gpt-4o", "gpt-4o-mini-2024-07-18", 0.15],
  ["ollama", "llama3", "llama3:latest", 0],
  ["gateway", "anthropic/claude-haiku-4.5", "claude-haiku-4-5-20251001", 7],
  ["gateway", "anthropic/claude-opus-5.5-fast", "claude-opus-5-5", 8],
  ["azure", "large", "gpt-4.1-2025-04-14", 90],
])("with own prices, %s, asked for %s and answered by %s: %s", (provider, asked, answered, expected) => {
  setPrices({
    large: { input: 90 },
    small: { input: 1 },
    "pinned-2031-01-01": { input: 3 },
    "openai:gpt-4o": { input: 2 },
    "ollama:llama3": { input: 0 },
    "anthropic/claude-haiku-4.5": { input: 7 },
    "claude-opus-5-5-fast": { input: 8 },
  });
  expect(rate(provider, asked, answered)).toBe(expected);
});

describe("through the real provider packages", () => {
  const answering = (body) => ({ apiKey: "unused", fetch: async () => Response.json(body) });

  async function counted(model) {
    const ask = task({ id: "ask", run: async () => (await generateText({ model, prompt: "Hi" })).text });
    const run = await mockTask(ask).trigger();
    await run.result();
    await run.cost();
    return (await traces.query({ from: "modelCalls", select: ["provider", "model", "cost"] })).data;
  }

  const claude = (model, usage) =>
    createAnthropic(
      answering({
        type: "message",
        model,
        content: [{ type: "text", text: "Hi" }],
        stop_reason: "end_turn",
        usage: { input_tokens: 1000, output_tokens: 0, ...usage },
      }),
    );

  test("a snapshot is counted under the name that the app uses", async () => {
    expect(await counted(claude("claude-haiku-4-5-20251001")("claude-haiku-4-5"))).toEqual([
      { provider: "anthropic", model: "claude-haiku-4-5", cost: 0.001 },
    ]);
  });

  test("fast mode is not priced at the standard rates", async () => {
    expect(await counted(claude("claude-opus-5-5", { speed: "fast" })("claude-opus-5-5"))).toMatchObject([
      { cost: null },
    ]);
  });

  test("middleware that turns to another provider", async () => {
    const backup = claude("claude-haiku-4-5-20251001")("claude-haiku-4-5");
    const middleware = { wrapGenerate: ({ params }) => backup.doGenerate(params) };
    expect(
      await counted(wrapLanguageModel({ model: createOpenAI({ apiKey: "unused" })("gpt-5"), middleware })),
    ).toEqual([{ provider: "anthropic", model: "claude-haiku-4-5-20251001", cost: 0.001 }]);
  });

  test("a gateway that falls back", async () => {
    const gateway = createGateway(
      answering({
        content: [{ type: "text", text: "Hi" }],
        finishReason: { unified: "stop" },
        usage: { inputTokens: { total: 1000 }, outputTokens: { total: 0 } },
        providerMetadata: routed(["openai/gpt-5", false], ["anthropic/claude-fable-5.1", true]),
      }),
    );
    expect(await counted(gateway("openai/gpt-5"))).toEqual([
      { provider: "gateway", model: "anthropic/claude-fable-5.1", cost: 0.01 },
    ]);
  });
});
