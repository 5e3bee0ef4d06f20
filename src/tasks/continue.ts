import { currentScope } from "../engine/scope.ts";
import { StintError } from "../engine/stint-error.ts";
import type { Encoded } from "../engine/values.ts";
import { encodePayload, type TaskDefinition } from "./definition.ts";

/** What a task's function returns in order to start again. */
export class Continuation<Payload = unknown> {
  constructor(readonly payload: Payload) {}
}

/** By execution. */
const called = new WeakSet<object>();

/** Return this from a task to start it again: the same run and id, with this payload and an empty journal. */
export function continueWith(payload?: unknown): never {
  const scope = currentScope();
  const context = scope?.caller.context;
  if (
    !scope ||
    scope.step ||
    !context?.address.startsWith("run:") ||
    !context.site.task ||
    context.site.task.startsWith("$")
  ) {
    const message = "continueWith() only works in a task, outside any step. Return it from the task's run().";
    throw new StintError("invalid_call", message);
  }
  called.add(scope.caller);
  // It is never the run's output, so it adds nothing to the output's type.
  return new Continuation(payload) as never;
}

/** Passes on what a task returned. The payload of a continuation is checked and encoded, as a trigger's is. */
export async function checkContinuation(task: TaskDefinition, returned: unknown): Promise<unknown> {
  if (returned instanceof Continuation)
    return new Continuation<Encoded>(await encodePayload(task, returned.payload, "the run did not continue"));
  if (!called.has(currentScope()?.caller as object)) return returned;
  throw new StintError("invalid_call", "continueWith() was called but not returned. Write `return continueWith(…)`.");
}
