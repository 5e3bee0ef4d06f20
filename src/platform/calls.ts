import { exports } from "#workers";
import { asError } from "../engine/errors.ts";
import { type ErrorCode, StintError } from "../engine/stint-error.ts";
import { clock } from "./clock.ts";
import { inJurisdiction, placement } from "./placement.ts";

export const OBJECT_CLASSES = [
  "StintChat",
  "StintRun",
  "StintGate",
  "StintScheduler",
  "StintSettings",
  "StintTraces",
] as const;

export type ObjectClass = (typeof OBJECT_CLASSES)[number];

/** A refusal travels as a value: thrown across a call, it would lose its class and be logged as a crash. */
export type Answer<T> = { value: T } | { code: ErrorCode; message: string; retryAfter?: number };

export async function answer<T>(work: () => T | Promise<T>): Promise<Answer<T>> {
  try {
    return { value: await work() };
  } catch (error) {
    if (error instanceof StintError) return { code: error.code, message: error.message, retryAfter: error.retryAfter };
    throw error;
  }
}

export function namespace(name: ObjectClass): DurableObjectNamespace {
  const found = (exports as Partial<Record<ObjectClass, DurableObjectNamespace>>)[name];
  if (typeof found?.getByName === "function") return found;
  throw new StintError(
    "missing_binding",
    `The Durable Object class ${name} is missing. Add \`export * from "stint/objects"\` to the Worker's main module, and ${name} = { type = "durable-object", storage = "sqlite" } under [exports] in wrangler.toml.`,
  );
}

/** The one place that makes stubs. */
export function stubOf(name: ObjectClass, id: string): DurableObjectStub {
  const { locationHint, jurisdiction } = placement();
  const objects = jurisdiction ? inJurisdiction(namespace(name), jurisdiction) : namespace(name);
  return objects.getByName(id, locationHint && { locationHint });
}

const RETRY_DELAYS_MS = [50, 250, 1000];

/**
 * Calls an object. Every method is idempotent, so a call that the object's reset cut off is made again,
 * each time on a fresh stub: an exception can leave a stub broken.
 */
export async function callObject<Stub, T>(
  name: ObjectClass,
  id: string,
  invoke: (stub: Stub) => Promise<Answer<T>>,
): Promise<T> {
  for (let tries = 0; ; tries++) {
    let reply: Answer<T>;
    try {
      reply = await invoke(stubOf(name, id) as Stub);
    } catch (thrown) {
      const error: Error & { retryable?: boolean; durableObjectReset?: boolean; overloaded?: boolean } =
        asError(thrown);
      if (!error.retryable && !error.durableObjectReset && !error.overloaded) throw error;
      const delay = error.overloaded ? undefined : RETRY_DELAYS_MS[tries];
      if (delay === undefined) {
        throw new StintError("unavailable", `${name} is restarting or overloaded. Try again shortly.`, {
          cause: error,
        });
      }
      await new Promise<void>((resolve) => clock.after(delay, resolve));
      continue;
    }
    if ("code" in reply) throw new StintError(reply.code, reply.message, { retryAfter: reply.retryAfter });
    return reply.value;
  }
}
