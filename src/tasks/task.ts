import type { StandardSchemaV1 } from "@standard-schema/spec";
import type { Tool } from "ai";
import type { RunArguments } from "../capability/task.ts";
import { type Duration, toMilliseconds } from "../engine/duration.ts";
import { type RetryOptions, retryPolicy } from "../engine/retry.ts";
import type { KeyOption } from "../engine/step.ts";
import { quote, StintError } from "../engine/stint-error.ts";
import type { Place } from "../platform/context.ts";
import { checkDefinition, checkSchema } from "../platform/input.ts";
import { subtaskExecute } from "./as-tool.ts";
import { type BatchHandle, type BatchItem, batchTrigger, batchTriggerAndWait } from "./batch.ts";
import { checkPlace, definitions, type TaskDefinition, tasks } from "./definition.ts";
import { HOOK_NAMES, type Hooks } from "./hook-types.ts";
import type { TriggerOptions } from "./options.ts";
import { defineQueue, type Queue, type QueueLimits } from "./queue.ts";
import { readScoring, SCORING_OPTIONS, type ScoringOptions } from "./scoring.ts";
import type { RunHandle } from "./starting.ts";
import { type PendingResult, type RunResult, trigger, triggerAndWait } from "./trigger.ts";

export interface TaskOptions<Payload, Output>
  extends QueueLimits,
    ScoringOptions,
    Hooks<NoInfer<Payload>, NoInfer<Output>> {
  id: string;
  /** List several versions side by side. New runs take the highest, and a run keeps its own. Default 1. */
  version?: number;
  /** What a model is told about it, under `asTool()`. */
  description?: string;
  /** For the run, and the default for its steps. */
  retry?: RetryOptions;
  /** Time spent executing, after which the run ends as `TIMED_OUT`. Waiting does not count. */
  maxDuration?: Duration;
  /** Limits that it shares with other tasks, from `queues.define()`. They apply as well as its own. */
  queue?: Queue | Queue[];
  /** Fixes where its steps execute: "object" for latency, "consumer" for isolation from chats. */
  runOn?: Place;
  run(payload: Payload, args: RunArguments): Output | Promise<Output>;
}

export interface Task<Input = unknown, Output = unknown> {
  readonly id: string;
  /** Starts a run. Once this resolves, the run cannot be lost. */
  trigger(payload: Input, options?: TriggerOptions & KeyOption): Promise<RunHandle>;
  /** From a task or an agent: starts a run, and suspends until it ends. */
  triggerAndWait(payload: Input, options?: TriggerOptions & KeyOption): PendingResult<Output>;
  /** Starts a run for each item, or none if any item is bad. */
  batchTrigger(items: BatchItem<Input>[], options?: KeyOption): Promise<BatchHandle>;
  /** The same, and suspends until they have all ended. The results are in the order of the items. */
  batchTriggerAndWait(
    items: BatchItem<Input>[],
    options?: KeyOption,
  ): Promise<{ batchId: string; runs: RunResult<Output>[] }>;
  /** A tool that runs this task as a subtask. Unlike a plain tool, it may wait. */
  asTool(options?: { description?: string }): Tool<Input, Output>;
}

/** Any task, whatever its payload and output. */
export type AnyTask = Pick<Task, "id"> & { trigger(payload: never): Promise<RunHandle> };

const OPTIONS = [
  "version",
  "description",
  "schema",
  "retry",
  "maxDuration",
  "concurrency",
  "rateLimit",
  "queue",
  "runOn",
];

export function task<Schema extends StandardSchemaV1, Output>(
  options: TaskOptions<StandardSchemaV1.InferOutput<Schema>, Output> & { schema: Schema },
): Task<StandardSchemaV1.InferInput<Schema>, Output>;
export function task<Payload = void, Output = unknown>(
  options: TaskOptions<Payload, Output> & { schema?: undefined },
): Task<Payload, Output>;
export function task(options: TaskOptions<unknown, unknown> & { schema?: StandardSchemaV1 }): Task {
  const definition = define(options);
  const { id } = definition;
  const defined: Task = {
    id,
    trigger: (payload, options = {}) => trigger(id, payload, options),
    triggerAndWait: (payload, options = {}) => triggerAndWait(id, payload, options),
    batchTrigger: (items, options = {}) => batchTrigger(id, items, options),
    batchTriggerAndWait: (items, options = {}) => batchTriggerAndWait(id, items, options),
    asTool: (options) => asTool(definition, options?.description ?? definition.description),
  };
  definitions.set(defined, definition);
  return defined;
}

function define(options: TaskOptions<unknown, unknown> & { schema?: StandardSchemaV1 }): TaskDefinition {
  checkDefinition("task", options, [...OPTIONS, ...SCORING_OPTIONS, ...HOOK_NAMES]);
  checkPlace(options.runOn);
  const { id, version = 1, description, schema, runOn, run, maxDuration, concurrency, rateLimit } = options;
  const refuse = (problem: string) => new StintError("invalid_definition", `Task ${quote(id)}: ${problem}`);
  checkSchema(`Task ${quote(id)}: its schema`, schema);
  if (!Number.isSafeInteger(version) || version < 1) throw refuse("its version must be a whole number, from 1.");
  const shared = [options.queue ?? []].flat();
  if (shared.some((queue) => !queue?.limits)) throw refuse("queue takes what queues.define() returns.");

  const own = concurrency || rateLimit ? [defineQueue({ name: id, concurrency, rateLimit })] : [];
  const listed = [...own, ...shared.sort((a, b) => (a.name < b.name ? -1 : 1))];
  // A run would wait for ever behind its own slot in a queue that is listed twice.
  const queues = [...new Map(listed.map((queue) => [JSON.stringify(queue), queue])).values()];
  const maxDurationMs = maxDuration === undefined ? undefined : toMilliseconds(maxDuration);
  return {
    id,
    version,
    description,
    schema,
    runOn,
    run,
    queues,
    maxDurationMs,
    hooks: options,
    scoring: readScoring(`Task ${quote(id)}`, options),
    retry: retryPolicy(options.retry),
  };
}

function asTool(task: TaskDefinition, description: string | undefined): Tool<unknown, unknown> {
  if (!task.schema) {
    const message = `Task ${quote(task.id)} has no schema, so a model cannot know what to pass it. Give it one to use asTool().`;
    throw new StintError("invalid_definition", message);
  }
  const newest = () => {
    const listed = tasks().get(task.id);
    // The SDK has already parsed the input with this version's schema.
    return listed === task ? { ...task, schema: undefined } : listed;
  };
  const execute = subtaskExecute({ name: task.id, task: newest, approvals: false });
  return { description, inputSchema: task.schema as Tool["inputSchema"], execute };
}
