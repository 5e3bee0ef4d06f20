import type { ModelStepCall } from "../../ai/model-steps.ts";
import type { Call, Decision } from "../../engine/call.ts";
import { decode } from "../../engine/values.ts";
import { fingerprint } from "./divergence.ts";

/** What a call was given, where a replay must give it the same. */
export interface Input {
  what: "prompt" | "payload" | "input";
  text: string;
}

const TRIGGERS = ["trigger", "triggerAndWait", "batchTrigger", "batchTriggerAndWait", "ask"];
const tapped = new WeakSet<object>();
/** Set while a trigger is on the stack. Each makes its durable call before its first await. */
let triggering: { payload: unknown } | undefined;

/**
 * Lets `inputOf` see what a task is triggered with, or an agent asked, as the caller gave it. The stored payload would
 * not do: a schema may add a random default, and a replay never gets that far.
 */
export function tapPayloads(defined: object): void {
  if (tapped.has(defined)) return;
  tapped.add(defined);
  for (const method of TRIGGERS.filter((name) => name in defined)) {
    const trigger = Reflect.get(defined, method) as (given: unknown, options: unknown) => unknown;
    const tap = (given: unknown, options: unknown) => {
      const batch = method.startsWith("batch") && Array.isArray(given);
      triggering = { payload: batch ? given.map((item) => item?.payload) : given };
      try {
        return trigger(given, options);
      } finally {
        triggering = undefined;
      }
    };
    Object.assign(defined, { [method]: tap });
  }
}

export function inputOf(call: Call): Input | undefined {
  if (triggering) return { what: "payload", text: fingerprint(triggering.payload) };
  if (call.kind === "llm") return { what: "prompt", text: fingerprint((call as ModelStepCall).prompt) };
  if (call.kind !== "approval" || !("decide" in call)) return undefined;
  try {
    // An approval's decision only describes it, and carries what the person is shown.
    const shown = (call.decide() as Decision).effects?.[0]?.value;
    return shown && { what: "input", text: fingerprint(decode(shown)) };
  } catch {
    return undefined; // the engine will refuse it
  }
}
