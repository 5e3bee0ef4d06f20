import { NoObjectGeneratedError, type OutputInterface, ToolChoiceViolationError } from "ai";
import { asError } from "../engine/errors.ts";
import type { ModelResponse, Part } from "./model-spans.ts";
import type { GenerateResult, Model, ModelParams } from "./provider-types.ts";

/** An answer that the SDK would reject. Once recorded, it would be rejected again by every retry. */
export interface Unfit {
  error: Error;
  /** What the model is told when it is asked again. */
  correction: string;
}

const MAX_CORRECTION = 2000;

/** Some providers report a cut stream, or a call that they could not write, as a finish with no error beside it. */
export function requireFinished({ finishReason }: ModelResponse): void {
  if (finishReason === "error" || finishReason === "interrupted")
    throw new Error(`The model's answer ended before it finished, with the reason "${finishReason}".`);
}

/** Makes the SDK's own checks of an answer, before it is recorded. */
export async function findUnfit(
  answer: ModelResponse & Pick<GenerateResult, "structuredOutputText">,
  { model, params, output }: { model: Model; params: ModelParams; output: OutputInterface | undefined },
): Promise<Unfit | undefined> {
  const { parts = [], tokens = {} } = answer;
  const finishReason = answer.finishReason as GenerateResult["finishReason"]["unified"];
  const { toolChoice = { type: "auto" }, tools = [] } = params;
  const calls = parts.filter(({ type }) => type === "tool-call");
  // A call of a tool that does not exist may yet be repaired into the right one.
  const isOther = ({ toolName }: Part) =>
    toolChoice.type === "tool" && toolName !== toolChoice.toolName && tools.some(({ name }) => name === toolName);
  if (toolChoice.type !== "auto" && (toolChoice.type === "none" ? calls.length > 0 : calls.every(isOther))) {
    const { provider, modelId } = model;
    const error = new ToolChoiceViolationError({
      toolChoice,
      finishReason,
      provider,
      modelId,
      content: parts as never,
    });
    const wanted = toolChoice.type === "tool" ? `the tool ${JSON.stringify(toolChoice.toolName)}` : "a tool";
    return { error, correction: toolChoice.type === "none" ? "Answer without a tool." : `You must call ${wanted}.` };
  }

  const callsOurs = calls.some((call) => !("providerExecuted" in call && call.providerExecuted));
  if (!output || output.name === "text" || callsOurs || finishReason === "tool-calls") return undefined;
  const text = answer.structuredOutputText ?? parts.map((part) => (part.type === "text" ? part.text : "")).join("");
  const usage = {
    inputTokens: tokens.input,
    outputTokens: tokens.output,
    totalTokens: (tokens.input ?? 0) + (tokens.output ?? 0),
    inputTokenDetails: {
      noCacheTokens: undefined,
      cacheReadTokens: tokens.cacheRead,
      cacheWriteTokens: tokens.cacheWrite,
    },
    outputTokenDetails: { textTokens: undefined, reasoningTokens: tokens.reasoning },
  };
  const response = { id: "", timestamp: new Date(), modelId: answer.modelId ?? model.modelId };
  try {
    await output.parseCompleteOutput({ text }, { response, usage, finishReason });
    return undefined;
  } catch (thrown) {
    const error = asError(thrown);
    const { message } = NoObjectGeneratedError.isInstance(error) ? asError(error.cause ?? error) : error;
    const problem = message.slice(-MAX_CORRECTION).toWellFormed();
    return { error, correction: `An answer of yours did not fit the required format. Answer again. ${problem}` };
  }
}
