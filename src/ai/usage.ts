import type { Ledger } from "../engine/ledger.ts";
import { decode } from "../engine/values.ts";
import type { GenerateResult } from "./provider-types.ts";
import type { Recording } from "./recording.ts";
import { responseOf } from "./responses.ts";

/** Tokens, summed over model calls. What a provider did not report counts as 0. */
export interface Usage {
  inputTokens: number;
  /** Of the input tokens, those read from the provider's cache. */
  cachedInputTokens: number;
  outputTokens: number;
  /** Of the output tokens, those spent on reasoning. */
  reasoningTokens: number;
  totalTokens: number;
}

export const NO_USAGE: Usage = {
  inputTokens: 0,
  cachedInputTokens: 0,
  outputTokens: 0,
  reasoningTokens: 0,
  totalTokens: 0,
};

/** Adds the model calls that a journal has recorded. Each is there once, however often it was replayed. */
export function addUsage(before: Usage, ledger: Ledger): Usage {
  const total = { ...before };
  for (const { kind, state, key } of ledger.snapshot().entries) {
    if (kind !== "llm" || state !== "succeeded") continue;
    const { result } = decode(ledger.read(key)) as { result: GenerateResult | Recording };
    const { input = 0, cacheRead = 0, output = 0, reasoning = 0 } = responseOf(result).tokens ?? {};
    total.inputTokens += input;
    total.cachedInputTokens += cacheRead;
    total.outputTokens += output;
    total.reasoningTokens += reasoning;
  }
  return { ...total, totalTokens: total.inputTokens + total.outputTokens };
}
