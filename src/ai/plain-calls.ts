import { logger } from "../engine/logger.ts";
import { currentScope, type Scope } from "../engine/scope.ts";
import { StintError } from "../engine/stint-error.ts";
import { describeFetch, noticeIo } from "../platform/bare-io.ts";

const REFUSAL =
  'A model call from "ai" was refused: outside a step, every replay would make it again, and run its tools again. Use durable(agent) for a ToolLoopAgent, import generateText and streamText from "stint", or put the call in a step().';

function outsideStep(): Scope | undefined {
  const scope = currentScope();
  return scope?.step ? undefined : scope;
}

function refusal(): StintError {
  // The SDK swallows what its hooks throw, so this may be all that anyone sees.
  logger.error(REFUSAL);
  return new StintError("invalid_call", REFUSAL);
}

/** Throws in a task or an agent, unless a step will record the result of the call that is about to be made. */
export function refusePlainCall(): void {
  if (outsideStep()) throw refusal();
}

const guards = new WeakSet<typeof fetch>();

/**
 * The SDK tells Stint nothing of a call for an image or a video, or of one whose telemetry is off or has integrations
 * of its own. Those are known by their requests, which every provider package signs in the same way.
 * Any other request outside a step is reported.
 */
export function guardRequests(): void {
  if (guards.has(globalThis.fetch)) return;
  const guarded = new Proxy(globalThis.fetch, { apply: guard });
  guards.add(guarded);
  globalThis.fetch = guarded;
}

async function guard(send: typeof fetch, self: unknown, args: Parameters<typeof fetch>): Promise<Response> {
  const [, init] = args;
  const scope = outsideStep();
  if (scope && init?.method === "POST" && isFromProvider(init)) {
    const error = refusal();
    // By now a stream would just end empty, and a gateway would retry. Only a hook's failure stops nothing.
    if (!scope.activity) scope.caller.fail(error);
    throw error;
  }
  // The SDK's download of a file for a durable call is not the app's to move.
  if (scope && !(scope.activity && isFromSdk(init))) noticeIo(describeFetch(args), guard);
  return Reflect.apply(send, self, args);
}

function isFromSdk(init: RequestInit | undefined): boolean {
  return /\bai-sdk\b/.test(new Headers(init?.headers).get("user-agent") ?? "");
}

function isFromProvider({ headers }: RequestInit): boolean {
  return /\bai-sdk.provider-utils\//.test(new Headers(headers).get("user-agent") ?? "");
}
