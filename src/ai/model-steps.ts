import { createHash } from "node:crypto";
import { gateway, type LanguageModel, wrapLanguageModel } from "ai";
import type { StepCall } from "../engine/call.ts";
import { digest } from "../engine/ids.ts";
import type { RetryPolicy } from "../engine/retry.ts";
import type { Loop } from "./loop.ts";
import { describeModelCall } from "./model-spans.ts";
import { judge, recordable, revive, withoutCookies } from "./provider-errors.ts";
import type { GenerateResult, Model, ModelParams, StreamPart, StreamResult } from "./provider-types.ts";
import { distinctCallIds, type Recording, record } from "./recording.ts";
import { responseOf } from "./responses.ts";

/** So that a provider which stalls for ever does not hold a chat, or bill for its object, for ever. */
const MODEL_TIMEOUT_MS = 15 * 60_000;

/** Set only by `stint/test`, to put another model in the place of the app's. */
export const models: { substitute?(model: LanguageModel): LanguageModel } = {};

export type ModelStepCall = StepCall & Pick<ModelParams, "prompt"> & { streams: boolean };

/** Makes each call of a model a step of `loop`. */
export function durableModel(given: LanguageModel, loop: Loop, retry: RetryPolicy): Model {
  const model = models.substitute?.(given) ?? given;
  const resolved =
    typeof model === "string" ? (globalThis.AI_SDK_DEFAULT_PROVIDER ?? gateway).languageModel(model) : model;
  return wrapLanguageModel({
    model: resolved,
    middleware: {
      transformParams: async ({ params }) => ({ ...params, prompt: inCallOrder(params.prompt) }),
      wrapGenerate: ({ model, params }) => generate({ loop, model, params, retry }),
      wrapStream: ({ model, params }) => stream({ loop, model, params, retry }),
    },
  });
}

/** The SDK lists approved tools' results as they finish. Anthropic refuses a history whose order later changes. */
function inCallOrder(prompt: ModelParams["prompt"]): ModelParams["prompt"] {
  return prompt.map((message, index) => {
    const asking = prompt[index - 1];
    if (message.role !== "tool" || asking?.role !== "assistant") return message;
    const calls = asking.content.flatMap((part) => (part.type === "tool-call" ? part.toolCallId : []));
    const rank = (part: (typeof message.content)[number]) =>
      part.type === "tool-result" ? calls.indexOf(part.toolCallId) : -1;
    return { ...message, content: message.content.toSorted((a, b) => rank(a) - rank(b)) };
  });
}

interface ModelCall {
  loop: Loop;
  model: Model;
  params: ModelParams;
  retry: RetryPolicy;
}

function generate(call: ModelCall): Promise<GenerateResult> {
  return modelStep(call, {
    async run(params) {
      const { request, response, content, ...result } = await call.model.doGenerate(params);
      const { body, headers, ...metadata } = response ?? {};
      const kept = { ...metadata, headers: withoutCookies(headers) };
      return { ...result, content: distinctCallIds(content), response: kept };
    },
  });
}

/**
 * Streams live, and on a replay from the journal. Once the SDK holds a stream, a failed attempt cannot be taken back
 * out of it. So the execution is drained instead, and its replay makes the next attempt with a clean slate.
 */
function stream(call: ModelCall): Promise<StreamResult> {
  const { caller } = call.loop.scope;
  const opened = Promise.withResolvers<StreamResult>();
  let output: Output | undefined;
  const open = (response: StreamResult["response"]) => {
    const created = createOutput();
    opened.resolve({ stream: created.stream, response });
    return created;
  };

  modelStep<Recording & Pick<StreamResult, "response">>(call, {
    async run(params, signal) {
      const startedAt = caller.clock.now();
      const result = await call.model.doStream(params);
      signal.throwIfAborted();
      const response = { headers: withoutCookies(result.response?.headers) };
      output = open(response);
      const recording = await record(result.stream, call.loop.bind(output.write), {
        clock: caller.clock,
        signal,
        startedAt,
      });
      return { ...recording, response };
    },
    streaming: () => output !== undefined,
  }).then(({ shown, held, response }) => {
    const { write, close } = output ?? open(response);
    for (const part of output ? held : [...shown, ...held]) write(part);
    close();
  }, opened.reject);
  return opened.promise;
}

interface ModelWork<Result> {
  run(params: ModelParams, signal: AbortSignal): Promise<Result>;
  streaming?(): boolean;
}

async function modelStep<Result extends GenerateResult | Recording>(
  { loop, model, params, retry }: ModelCall,
  work: ModelWork<Result>,
): Promise<Result> {
  type Stored = { result: Result; prompt: string };
  const { caller } = loop.scope;
  const key = loop.nextModelKey();
  const streaming = () => work.streaming?.() ?? false;
  const once = carriesApproval(params);
  const request = {
    ...params,
    operation: "chat",
    provider: model.provider,
    modelId: model.modelId,
    messages: params.prompt,
  };
  let replayed = true;

  const stored = await loop
    .call<Stored>({
      kind: "llm",
      name: model.modelId,
      key,
      prompt: params.prompt,
      streams: work.streaming !== undefined,
      retry: once ? { ...retry, maxAttempts: 1 } : retry,
      timeoutMs: MODEL_TIMEOUT_MS,
      onInterrupt: once ? "fail" : "retry",
      async body(step): Promise<Stored> {
        replayed = false;
        const signal = params.abortSignal ? AbortSignal.any([step.signal, params.abortSignal]) : step.signal;
        try {
          return { result: await work.run({ ...params, abortSignal: signal }, signal), prompt: hashPrompt(params) };
        } catch (error) {
          const calledOff = params.abortSignal?.aborted && { isRetryable: false };
          throw Object.assign(recordable(error, { streaming: streaming() }), calledOff);
        }
      },
      describe: (stored) =>
        describeModelCall(request, stored ? responseOf((stored as Stored).result) : undefined, loop.recorded),
      judge: (error) => judge(error, caller.clock.now()),
      onFailure: () => streaming() && caller.drain(),
    } satisfies ModelStepCall as StepCall)
    .catch((error) => Promise.reject(revive(error)));

  if (replayed && stored.prompt !== hashPrompt(params)) {
    caller.remarks.flag(
      key,
      "This model call was replayed with another prompt. Build the prompt only from steps' results.",
    );
  }
  return stored.result;
}

/** For a tool that the provider runs, the model call is the execution, and one approval allows one. */
function carriesApproval({ prompt }: ModelParams): boolean {
  const last = prompt.at(-1);
  return last?.role === "tool" && last.content.some((part) => part.type === "tool-approval-response" && part.approved);
}

function hashPrompt({ prompt }: ModelParams): string {
  const hashBytes = (_: string, value: unknown) =>
    value instanceof Uint8Array ? createHash("sha256").update(value).digest("hex") : value;
  return digest(JSON.stringify(prompt, hashBytes));
}

interface Output {
  stream: ReadableStream<StreamPart>;
  write(part: StreamPart): void;
  close(): void;
}

/** A stream to push into, which ignores what comes after its reader has gone. */
function createOutput(): Output {
  let controller: ReadableStreamDefaultController<StreamPart> | undefined;
  const stream = new ReadableStream<StreamPart>({
    start(created) {
      controller = created;
    },
    cancel() {
      controller = undefined;
    },
  });
  return { stream, write: (part) => controller?.enqueue(part), close: () => controller?.close() };
}
