import type { AiCall } from "../capability/middleware.ts";
import { asError } from "../engine/errors.ts";
import type { Attributes, SpanStatus } from "../engine/journal.ts";
import { previewError } from "../engine/json.ts";
import { currentScope, inScope, type Scope } from "../engine/scope.ts";
import { Unsent } from "../engine/stint-error.ts";
import { clock } from "../platform/clock.ts";
import { EmbeddingRequests } from "./embeddings.ts";
import { aiCallIn } from "./middleware.ts";
import {
  describeModelCall,
  describeTool,
  type ModelRequest,
  type ModelResponse,
  type Recorded,
} from "./model-spans.ts";
import { recordable } from "./provider-errors.ts";

/** A stream that nobody reads never ends, and must not be remembered for ever. */
const FORGET_AFTER_MS = 60 * 60_000;
/** For one whose function is not known to be over. An agent's loop may well take hours. */
const PATIENCE_MS = 24 * FORGET_AFTER_MS;

interface Attempt {
  request: ModelRequest & Recorded;
  /** The same for an attempt and its retry. */
  work: unknown;
  end(status: SpanStatus, attributes: Attributes): void;
}

/** One call of a plain AI SDK function, and the model calls and tools that it has in flight. */
class Operation {
  readonly startedAt = clock.now();
  readonly #attempts = new Map<string, Attempt>();
  readonly #tools = new Map<string, Attempt["end"]>();

  streams = false;
  recorded: Recorded = {};
  /** As middleware sees it. */
  readonly call: AiCall;
  readonly embeddings: EmbeddingRequests;
  labels: Attributes | undefined;

  constructor(readonly scope: Scope) {
    this.call = aiCallIn(scope);
    this.embeddings = new EmbeddingRequests(scope, this.call);
  }

  begin(request: Attempt["request"], id = "", work?: unknown): void {
    for (const [earlier, attempt] of this.#attempts) {
      // The SDK does not say why.
      if (attempt.work === work)
        this.#end(earlier, "error", undefined, new Error("The attempt failed, and was retried."));
    }
    this.recorded = { recordInputs: request.recordInputs, recordOutputs: request.recordOutputs };
    const end = this.scope.caller.emitter.modelCall(this.scope, String(request.modelId).slice(0, 256));
    this.#attempts.set(id, { request, work, end });
  }

  succeed(response: ModelResponse, id = ""): void {
    this.#end(id, response.finishReason === "error" ? "error" : "ok", response);
  }

  fail(status: SpanStatus, error?: unknown): void {
    this.embeddings.failAll(error);
    for (const id of this.#attempts.keys()) this.#end(id, status, undefined, error);
  }

  runTool<T>(id: string, call: { toolName: string; input: unknown } | undefined, execute: () => T): T {
    const given = describeTool({ input: call?.input }, this.recorded);
    const span = this.scope.caller.emitter.span(this.scope, "tool", call?.toolName ?? "tool", given);
    this.#tools.set(id, (status, attributes) => span.end(status, { ...given, ...attributes }));
    return inScope({ ...this.scope, within: span.id }, execute);
  }

  endTool(id: string, { type, output, error }: { type: string; output?: unknown; error?: unknown }): void {
    const end = this.#tools.get(id);
    this.#tools.delete(id);
    if (type === "tool-error") end?.("error", { error: previewError(asError(error)) });
    else end?.("ok", describeTool({ output }, this.recorded));
  }

  #end(id: string, status: SpanStatus, response?: ModelResponse, error?: unknown): void {
    const attempt = this.#attempts.get(id);
    this.#attempts.delete(id);
    attempt?.end(status, {
      ...describeModelCall(attempt.request, response, { ...attempt.request, labels: this.labels }),
      ...(error !== undefined && { error: previewError(recordable(error)) }),
      ...(error instanceof Unsent && { sent: false }),
    });
  }
}

/** Each keeps the scope that it began in, because the ambient one cannot be trusted across the SDK's streams. */
export class Operations {
  readonly #byCallId = new Map<string, Operation>();

  /** Outside a run or a turn there is none. */
  start(callId: string): Operation | undefined {
    for (const [id, { startedAt, scope }] of this.#byCallId) {
      const age = clock.now() - startedAt;
      if (age < FORGET_AFTER_MS) break;
      if (scope.caller.signal.aborted || age > PATIENCE_MS) this.#byCallId.delete(id);
    }
    const scope = currentScope();
    if (scope) this.#byCallId.set(callId, new Operation(scope));
    return this.find(callId);
  }

  find(callId: string): Operation | undefined {
    return this.#byCallId.get(callId);
  }

  end(callId: string, status: SpanStatus = "error", error?: unknown): void {
    this.find(callId)?.fail(status, error);
    this.#byCallId.delete(callId);
  }
}
