import type { GenerateResult, Model, ModelParams, StreamPart } from "../ai/provider-types.ts";
import { StintError } from "../engine/stint-error.ts";
import { unnamed } from "./stand-in.ts";
import { World } from "./world.ts";

/** The tokens that a call reports. The cached ones are among the input, and the reasoning ones among the output. */
export interface ScriptedUsage {
  inputTokens?: number;
  cachedInputTokens?: number;
  cacheWriteTokens?: number;
  outputTokens?: number;
  reasoningTokens?: number;
}

export interface ScriptedModelOptions {
  /** What it is priced and traced as. By default, the model whose place it takes in a harness. */
  modelId?: string;
  /** For each reply that has none of its own. By default, no tokens. */
  usage?: ScriptedUsage;
}

/** What a model says in one call. A string is text, and an error is thrown before anything is said. */
export type ScriptedReply =
  | string
  | Error
  | {
      reasoning?: string;
      text?: string;
      toolCalls?: { name: string; input?: unknown }[];
      /** Fails with this, after streaming the rest. */
      error?: Error;
      /** Streams the rest, and then never finishes: the moment to stop or crash. */
      hang?: boolean;
      usage?: ScriptedUsage;
      /** Says that this model answered, as a gateway does after a fallback. */
      modelId?: string;
    };

export type Script = ScriptedReply[] | ((call: ModelParams, index: number) => ScriptedReply | Promise<ScriptedReply>);

export interface ScriptedModel extends Model {
  /** Every call that reached it: `prompt`, `tools` and the other settings. A replayed call does not. */
  readonly calls: readonly ModelParams[];
}

type Reply = Exclude<ScriptedReply, string | Error>;
type Content = GenerateResult["content"][number] & { type: "text" | "reasoning" | "tool-call" };

/** An AI SDK model that gives these replies, one for each call, or whatever the function returns. */
export function scriptedModel(script: Script, options: ScriptedModelOptions = {}): ScriptedModel {
  const usualUsage = readUsage(options.usage);
  const calls: ModelParams[] = [];

  async function answer(params: ModelParams) {
    const index = calls.push(params) - 1;
    const given = typeof script === "function" ? await script(params, index) : script[index];
    if (given instanceof Error) throw given;
    const reply = readReply(given, index);
    const content = contentOf(reply, index);
    const usage = reply.usage ? readUsage(reply.usage) : usualUsage;
    const unified = reply.toolCalls?.length ? ("tool-calls" as const) : ("stop" as const);
    // Left out, these would be made up anew by the SDK on each replay.
    const response = { id: `response_${index + 1}`, timestamp: new Date(), modelId: reply.modelId };
    const ending = async () => {
      if (reply.hang) await aborted(params.abortSignal);
      if (reply.error) throw reply.error;
      return { finishReason: { unified, raw: undefined }, usage };
    };
    return { content, response, ending };
  }

  const model: ScriptedModel = {
    specificationVersion: "v4",
    provider: "stint",
    modelId: options.modelId ?? "scripted",
    // Otherwise the SDK would download the files that a prompt links to.
    supportedUrls: { "*/*": [/^/] },
    calls,

    async doGenerate(params) {
      const { content, response, ending } = await answer(params);
      return { content, response, warnings: [], ...(await ending()) };
    },

    async doStream(params) {
      const { content, response, ending } = await answer(params);
      const parts: StreamPart[] = [{ type: "response-metadata", ...response }, ...content.flatMap(streamed)];
      const pull = async (controller: ReadableStreamDefaultController<StreamPart>) => {
        const part = parts.shift();
        controller.enqueue(part ?? { type: "finish", ...(await ending()) });
        if (!part) controller.close();
      };
      return { stream: new ReadableStream<StreamPart>({ pull }, { highWaterMark: 0 }) };
    },
  };
  if (options.modelId === undefined) unnamed.add(model);
  return model;
}

const FIELDS = ["reasoning", "text", "toolCalls", "error", "hang", "usage", "modelId"];
const COUNTS = ["inputTokens", "cachedInputTokens", "cacheWriteTokens", "outputTokens", "reasoningTokens"];

/** A mistake in the script fails the test. As a model's error, it would only be retried, or shown to nobody. */
function refuse(message: string): never {
  const error = new StintError("invalid_call", message);
  World.current?.fail(error);
  throw error;
}

function readReply(given: ScriptedReply | undefined, index: number): Reply {
  if (typeof given === "string") return { text: given };
  if (given && Object.keys(given).every((field) => FIELDS.includes(field))) return given as Reply;
  return refuse(
    given
      ? `Reply ${index + 1} of the scripted model is not valid. Use a string, an Error, or an object with ${FIELDS.join(", ")}.`
      : `The scripted model has no reply for call ${index + 1}. Add one: each tool result and each retry takes another call.`,
  );
}

function readUsage(given: ScriptedUsage = {}): GenerateResult["usage"] {
  const isCount = ([name, count = 0]: [string, number?]) =>
    COUNTS.includes(name) && Number.isInteger(count) && count >= 0;
  if (typeof given !== "object" || !Object.entries(given).every(isCount))
    refuse(`The scripted model's usage is not valid. It takes whole numbers for ${COUNTS.join(", ")}.`);
  const { inputTokens = 0, cachedInputTokens: cacheRead = 0, cacheWriteTokens: cacheWrite = 0 } = given;
  const { outputTokens = 0, reasoningTokens: reasoning = 0 } = given;
  const [noCache, text] = [inputTokens - cacheRead - cacheWrite, outputTokens - reasoning];
  if (noCache < 0 || text < 0)
    refuse(
      "The scripted model's usage does not add up. Count the cached tokens in inputTokens, and the reasoning tokens in outputTokens.",
    );
  return {
    inputTokens: { total: inputTokens, noCache, cacheRead, cacheWrite },
    outputTokens: { total: outputTokens, text, reasoning },
  };
}

function contentOf({ reasoning, text, toolCalls = [] }: Reply, index: number): Content[] {
  return [
    ...(reasoning ? [{ type: "reasoning" as const, text: reasoning }] : []),
    ...(text ? [{ type: "text" as const, text }] : []),
    ...toolCalls.map(({ name, input = {} }, position) => ({
      type: "tool-call" as const,
      toolCallId: `call_${index + 1}_${position + 1}`,
      toolName: name,
      input: JSON.stringify(input),
    })),
  ];
}

/** Word by word. */
function streamed(content: Content, position: number): StreamPart[] {
  if (content.type === "tool-call") return [content];
  const { type, text } = content;
  const id = String(position);
  const deltas = text.split(/(?<=\s)/).map((delta) => ({ type: `${type}-delta` as const, id, delta }));
  return [{ type: `${type}-start`, id }, ...deltas, { type: `${type}-end`, id }];
}

function aborted(signal: AbortSignal | undefined): Promise<never> {
  return new Promise((_, reject) => {
    signal?.throwIfAborted();
    signal?.addEventListener("abort", () => reject(signal.reason));
  });
}
