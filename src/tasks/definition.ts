import type { StandardSchemaV1 } from "@standard-schema/spec";
import { DEFAULT_RETRY, type RetryPolicy } from "../engine/retry.ts";
import { quote, StintError } from "../engine/stint-error.ts";
import { type Encoded, encode } from "../engine/values.ts";
import { describeIssues } from "../platform/input.ts";
import type { Place } from "../platform/owner.ts";
import { Registry } from "../platform/registry.ts";
import type { Hooks, RunContext } from "./hook-types.ts";
import type { Queue } from "./queue.ts";
import type { Scoring } from "./scoring.ts";

export interface RunArguments {
  ctx: RunContext;
  /** Aborted when the run is cancelled, out of time, or over. */
  signal: AbortSignal;
  /** If the run is a tool in a chat, shows this as the tool's preliminary output. Otherwise it does nothing. */
  progress(value: unknown): void;
}

export interface TaskDefinition {
  id: string;
  version: number;
  description?: string;
  schema?: StandardSchemaV1;
  retry: RetryPolicy;
  runOn?: Place;
  maxDurationMs?: number;
  /** Its own first, so its backlog holds no shared slot. Then by name, so no two runs can wait for each other. */
  queues: Queue[];
  hooks: Hooks;
  scoring?: Scoring;
  run(payload: unknown, args: RunArguments): unknown;
}

/** One of Stint's own tasks. Its id begins with `$`. */
export function ownTask(id: string, run: TaskDefinition["run"], maxAttempts = 8): TaskDefinition {
  return { id, version: 1, retry: { ...DEFAULT_RETRY, maxAttempts }, runOn: "object", queues: [], hooks: {}, run };
}

/** The app's tasks. `get` and `find` give the highest version, which is what new runs take. */
class Tasks extends Registry<TaskDefinition> {
  #versions = new Map<string, TaskDefinition>();
  #queues = new Map<string, Queue>();

  /** `own` are Stint's tasks, which nobody else can name. */
  override set(definitions: TaskDefinition[], own: TaskDefinition[] = []): void {
    this.#versions = new Map();
    for (const task of [...definitions, ...own]) {
      const name = `${task.id}@${task.version}`;
      if (this.#versions.has(name)) {
        const message = `createApp lists two tasks with the id ${quote(task.id)}. Rename one, or give it another version.`;
        throw new StintError("invalid_definition", message);
      }
      this.#versions.set(name, task);
    }

    const oldestFirst = definitions.toSorted((a, b) => a.version - b.version);
    super.set([...new Map(oldestFirst.map((task) => [task.id, task])).values()]);
    this.#queues = new Map(oldestFirst.flatMap((task) => task.queues.map((queue) => [queue.name, queue])));
    for (const queue of this.all().flatMap((task) => task.queues)) {
      if (JSON.stringify(this.#queues.get(queue.name)) === JSON.stringify(queue)) continue;
      const message = `Two queues are named ${quote(queue.name)}, with different limits. Define it once, and share it.`;
      throw new StintError("invalid_definition", message);
    }
  }

  version(id: string, version: number): TaskDefinition | undefined {
    return this.#versions.get(`${id}@${version}`);
  }

  versions(): TaskDefinition[] {
    return [...this.#versions.values()];
  }

  get queues(): ReadonlyMap<string, Queue> {
    return this.#queues;
  }
}

export const tasks = new Tasks("task");

export function checkPlace(runOn: unknown): void {
  if (runOn === undefined || runOn === "object" || runOn === "consumer") return;
  throw new StintError("invalid_definition", `runOn is ${quote(String(runOn))}. Use "object" or "consumer".`);
}

/**
 * A payload is checked once, before its run exists, and what the schema returns is what is stored.
 * Unless the schema is asynchronous, it is captured before this returns, so the caller may go on to change it.
 */
export async function encodePayload(
  { id, schema }: Pick<TaskDefinition, "id" | "schema">,
  payload: unknown,
  consequence = "no run was started",
): Promise<Encoded> {
  const checking = schema ? schema["~standard"].validate(payload) : { value: payload, issues: undefined };
  const result = checking instanceof Promise ? await checking : checking;
  if (!result.issues) return encode(result.value, `The payload of task ${quote(id)}`);
  const message = `The payload does not match the schema of task ${quote(id)}, so ${consequence}. Fix ${describeIssues(result.issues)}`;
  throw new StintError("invalid_payload", message);
}
