import type { StandardSchemaV1 } from "@standard-schema/spec";
import type { Json } from "../engine/json.ts";
import type { RetryPolicy } from "../engine/retry.ts";
import { quote, StintError } from "../engine/stint-error.ts";
import { describeIssues } from "../platform/input.ts";
import type { Auth, Place } from "../platform/owner.ts";
import { Registry } from "../platform/registry.ts";

export interface RunContext {
  run: { id: string };
  task: { id: string };
  /** From 1. Counts retries of the whole run, not replays. */
  attempt: { number: number };
  /** Whoever triggered it, or sent the chat message that led to it. */
  auth: Auth;
  /** From the chat message that led to it. */
  clientData: Json | undefined;
}

export interface RunArguments {
  ctx: RunContext;
  /** Aborted when the run is cancelled or over. */
  signal: AbortSignal;
}

export interface TaskDefinition {
  id: string;
  description: string | undefined;
  schema: StandardSchemaV1 | undefined;
  retry: RetryPolicy;
  runOn: Place | undefined;
  run(payload: unknown, args: RunArguments): unknown;
}

class Tasks extends Registry<TaskDefinition> {
  /** The app's `runOn`. */
  defaultPlace: Place | undefined;

  placeOf(id: string): Place | undefined {
    return this.find(id)?.runOn ?? this.defaultPlace;
  }
}

export const tasks = new Tasks("task");

export function checkPlace(runOn: unknown): void {
  if (runOn === undefined || runOn === "object" || runOn === "consumer") return;
  throw new StintError("invalid_definition", `runOn is ${quote(String(runOn))}. Use "object" or "consumer".`);
}

/** A payload is checked once, before its run exists. What the schema returns is what is stored. */
export async function parsePayload({ id, schema }: TaskDefinition, payload: unknown): Promise<unknown> {
  if (!schema) return payload;
  const result = await schema["~standard"].validate(payload);
  if (!result.issues) return result.value;
  const message = `The payload does not match the schema of task ${quote(id)}, so no run was started. Fix ${describeIssues(result.issues)}`;
  throw new StintError("invalid_payload", message);
}
