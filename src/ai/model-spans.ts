import type { Attributes } from "../engine/journal.ts";
import { preview } from "../engine/json.ts";
import type { GenerateResult, Model, ModelParams, StreamPart } from "./provider-types.ts";

type Part = StreamPart | GenerateResult["content"][number];

/** The attributes of a model call's span. Its input is only the messages that are new since the model last spoke. */
export function describeModelCall(model: Model, { prompt }: ModelParams, parts: Part[] = []): Attributes {
  const attributes: Attributes = {
    "gen_ai.provider.name": model.provider,
    "gen_ai.request.model": model.modelId,
    input: preview(prompt.slice(prompt.findLastIndex(({ role }) => role === "assistant") + 1)),
  };
  const finish = parts.find((part) => part.type === "finish");
  if (!finish) return attributes;

  const text = parts.map((part) => (part.type === "text" ? part.text : part.type === "text-delta" ? part.delta : ""));
  const toolCalls = parts.flatMap((part) =>
    part.type === "tool-call" ? { name: part.toolName, input: part.input } : [],
  );
  return {
    ...attributes,
    "gen_ai.response.finish_reasons": [finish.finishReason.unified],
    "gen_ai.usage.input_tokens": finish.usage.inputTokens.total ?? null,
    "gen_ai.usage.output_tokens": finish.usage.outputTokens.total ?? null,
    output: preview({ toolCalls, text: text.join("") }),
  };
}
