import type { ModelResponse, Part } from "./model-spans.ts";
import type { Tokens } from "./prices.ts";
import type { GenerateResult } from "./provider-types.ts";
import type { Recording } from "./recording.ts";

/** What a journaled model call gave, whichever way it was made. */
export function responseOf(result: GenerateResult | Recording): ModelResponse {
  if (!("held" in result)) {
    const { content, finishReason, usage, response, providerMetadata } = result;
    const modelId = response?.modelId;
    return { parts: content, finishReason: finishReason.unified, tokens: tokensOf(usage), modelId, providerMetadata };
  }

  const parts: Part[] = [];
  const response: ModelResponse = { parts, firstChunkMs: result.firstChunkMs };
  for (const part of [...result.shown, ...result.held]) {
    if (part.type === "text-delta") parts.push({ type: "text", text: part.delta });
    if (part.type === "reasoning-delta") parts.push({ type: "reasoning", text: part.delta });
    if (part.type === "tool-call" || part.type === "tool-result" || part.type === "file") parts.push(part);
    if (part.type === "response-metadata") response.modelId ??= part.modelId;
    if (part.type !== "finish") continue;
    response.finishReason = part.finishReason.unified;
    response.tokens = tokensOf(part.usage);
    response.providerMetadata = part.providerMetadata;
  }
  return response;
}

function tokensOf({ inputTokens, outputTokens }: GenerateResult["usage"]): Tokens {
  const { total: input, cacheRead, cacheWrite } = inputTokens ?? {};
  return { input, cacheRead, cacheWrite, output: outputTokens?.total, reasoning: outputTokens?.reasoning };
}
