import { Buffer } from "node:buffer";
import { APICallError } from "ai";
import { answererOf } from "../ai/answerer.ts";
import type { ModelResponse } from "../ai/model-spans.ts";
import { costOf, type Tokens } from "../ai/prices.ts";
import { causeOf, type ProviderError } from "../ai/provider-errors.ts";
import type { ModelParams } from "../ai/provider-types.ts";
import { clock } from "../platform/clock.ts";

/** What providers add to a request, to each message, and to explain tools. */
const FRAMING = { request: 100, message: 10, tools: 1000 };
/** A file's tokens cannot be told from its bytes, so these are allowances. */
const FILE_TOKENS = { image: 8000, other: 100_000 };
/** The most that models write in one answer. It stands in where Stint cannot set a limit. */
export const LONGEST_ANSWER = 128_000;

export interface Priced {
  provider: string;
  modelId: string;
}

/** No token is shorter than a byte. */
export function mostInput({ prompt, tools, responseFormat }: ModelParams): number {
  let files = 0;
  const text = JSON.stringify([prompt, tools, responseFormat], (_, value) => {
    if (typeof value?.mediaType !== "string" || !/file|image|media/.test(value.type)) return value;
    const inline = value.data?.data ?? value.data?.text ?? value.data ?? value.image;
    const isText = /^text\b|json/.test(value.mediaType) && typeof inline?.length === "number" && !URL.canParse(inline);
    if (isText) files += typeof inline === "string" ? Buffer.byteLength(inline) : inline.length;
    else files += value.mediaType.startsWith("image") ? FILE_TOKENS.image : FILE_TOKENS.other;
    return undefined;
  });
  const framing = FRAMING.request + FRAMING.message * prompt.length + (tools?.length ? FRAMING.tools : 0);
  return Buffer.byteLength(text) + files + framing;
}

/** Anthropic's package adds a budget for thinking to `maxOutputTokens`. Elsewhere, thinking is within it. */
export function mostOutput({ provider }: Priced, { providerOptions, reasoning }: ModelParams, limit: number): number {
  const { anthropic, bedrock } = providerOptions ?? {};
  const thinking = (anthropic?.thinking ?? bedrock?.reasoningConfig) as { type?: string; budgetTokens?: number };
  if (thinking?.type === "enabled") return limit + (thinking.budgetTokens ?? 1024);
  const derivesBudget =
    !thinking && /anthropic|bedrock/.test(provider) && !/^(none|provider-default)$/.test(reasoning ?? "none");
  return derivesBudget ? Math.max(limit, LONGEST_ANSWER) : limit;
}

/** In US dollars, at the rates that the call asks for. Null if the model has no price. */
export function worstCost(model: Priced, tokens: Tokens, options: ModelParams["providerOptions"] = {}): number | null {
  const given = Object.values(options);
  const bill = {
    provider: providerName(model),
    asked: model.modelId,
    fast: given.some((each) => each?.speed === "fast"),
    serviceTier: given.map((each) => each?.serviceTier).find((tier) => typeof tier === "string"),
  };
  const usual = costOf({ ...bill, tokens }, clock.now());
  // Writing to a cache costs more than plain input.
  const cached = costOf({ ...bill, tokens: { ...tokens, cacheWrite: tokens.input } }, clock.now());
  return usual === null ? null : Math.max(usual, cached ?? 0);
}

/** Null if the provider did not tell all of its usage. An answer by a model with no price costs as the one asked for. */
export function actualCost(model: Priced, response: ModelResponse): number | null {
  const asked = { provider: providerName(model), model: model.modelId };
  const answerer = answererOf(asked, response);
  const { tokens = {} } = response;
  if (!Number.isFinite(tokens.input) || !Number.isFinite(tokens.output)) return answerer.charged ?? null;
  const bill = { ...answerer, asked: model.modelId, tokens };
  return costOf(bill, clock.now()) ?? costOf({ ...bill, ...asked }, clock.now());
}

/** Whether the provider, or its package, turned the request down. A connection that broke may have carried it. */
export function wasRefused(error: ProviderError): boolean {
  if (APICallError.isInstance(error) && !error.statusCode) return false;
  return ["outage", "refused", "too-long", "locked-out"].includes(causeOf(error));
}

/** The SDK adds the API to the name, as in "openai.responses". */
export function providerName({ provider }: Priced): string {
  return provider.split(".", 1)[0] as string;
}
