import type { StandardSchemaV1 } from "@standard-schema/spec";
import type { Tool } from "ai";
import { waitingTools } from "../ai/tool-steps.ts";
import { type RetryOptions, retryPolicy } from "../engine/retry.ts";
import type { KeyOption } from "../engine/step.ts";
import { quote, StintError } from "../engine/stint-error.ts";
import { checkDefinition } from "../platform/input.ts";
import type { Place } from "../platform/owner.ts";
import { checkPlace, type RunArguments, type TaskDefinition } from "./definition.ts";
import { awaitedCall, type PendingResult, type RunHandle, trigger, triggerAndWait } from "./trigger.ts";

export interface TaskOptions<Payload, Output> {
  id: string;
  /** What a model is told about it, under `asTool()`. */
  description?: string;
  /** For the run, and the default for its steps. */
  retry?: RetryOptions;
  /** Fixes where its steps execute: "object" for latency, "consumer" for isolation from chats. */
  runOn?: Place;
  run(payload: Payload, args: RunArguments): Output | Promise<Output>;
}

export interface Task<Input = unknown, Output = unknown> {
  readonly id: string;
  /** Starts a run. Resolves once it is stored. */
  trigger(payload: Input, options?: KeyOption): Promise<RunHandle>;
  /** From a task or an agent: starts a run, and suspends until it ends. */
  triggerAndWait(payload: Input, options?: KeyOption): PendingResult<Output>;
  /** A tool that runs this task as a subtask. Unlike a plain tool, it may wait. */
  asTool(options?: { description?: string }): Tool<Input, Output>;
}

/** Any task, whatever its payload and output. */
export type AnyTask = Pick<Task, "id"> & { trigger(payload: never): Promise<RunHandle> };

const definitions = new WeakMap<object, TaskDefinition>();

export function task<Schema extends StandardSchemaV1, Output>(
  options: TaskOptions<StandardSchemaV1.InferOutput<Schema>, Output> & { schema: Schema },
): Task<StandardSchemaV1.InferInput<Schema>, Output>;
export function task<Payload = void, Output = unknown>(
  options: TaskOptions<Payload, Output> & { schema?: undefined },
): Task<Payload, Output>;
export function task(options: TaskOptions<unknown, unknown> & { schema?: StandardSchemaV1 }): Task {
  checkDefinition("task", options, ["description", "schema", "retry", "runOn"]);
  checkPlace(options.runOn);
  const { id, description, schema, runOn, run } = options;
  if (schema && typeof schema["~standard"]?.validate !== "function") {
    const message = `The schema of task ${quote(id)} is not a Standard Schema. Use one from zod, valibot or arktype.`;
    throw new StintError("invalid_definition", message);
  }
  const definition: TaskDefinition = { id, description, schema, runOn, run, retry: retryPolicy(options.retry) };

  const defined: Task = {
    id,
    trigger: (payload, options = {}) => trigger(definition, payload, options),
    triggerAndWait: (payload, options = {}) => triggerAndWait(definition, payload, options),
    asTool: (options) => asTool(definition, options?.description ?? description),
  };
  definitions.set(defined, definition);
  return defined;
}

export function taskDefinition(defined: AnyTask): TaskDefinition {
  const definition = definitions.get(defined);
  if (definition) return definition;
  throw new StintError("invalid_definition", "createApp({ tasks }) takes what task() and schedules.task() return.");
}

function asTool(task: TaskDefinition, description: string | undefined): Tool<unknown, unknown> {
  if (!task.schema) {
    const message = `Task ${quote(task.id)} has no schema, so a model cannot know what to pass it. Give it one to use asTool().`;
    throw new StintError("invalid_definition", message);
  }
  const execute = () => {
    const message = `The tool for task ${quote(task.id)} only works in the streamText and generateText from "stint", in a task or an agent and outside any step.`;
    throw new StintError("invalid_call", message);
  };
  // The SDK has already parsed the input with the same schema.
  waitingTools.set(execute, (input, { scope, key, timeoutMs }) =>
    awaitedCall(scope, task, key, () => input, timeoutMs),
  );
  return { description, inputSchema: task.schema as Tool["inputSchema"], execute };
}
