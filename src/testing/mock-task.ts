import { type Auth, NOBODY } from "../platform/context.ts";
import type { TriggerOptions } from "../tasks/options.ts";
import type { Task } from "../tasks/task.ts";
import { triggerNow } from "../tasks/trigger.ts";
import { controls, type Harness } from "./controls.ts";
import { ORIGIN } from "./requests.ts";
import { type TestRun, testRun } from "./run.ts";
import { type HarnessOptions, World } from "./world.ts";

export interface MockTaskOptions extends HarnessOptions {
  /** Who triggers it: the run's `ctx.auth`. */
  auth?: Partial<Auth>;
}

export interface MockTask<Input, Output> extends Harness {
  /** Starts a run, and resolves once it has ended or must wait. */
  trigger(payload: Input, options?: TriggerOptions): Promise<TestRun<Output>>;
}

/** Runs a task on the real engine, in memory. List the tasks that it triggers in `tasks`. */
export function mockTask<Input, Output>(
  task: Task<Input, Output>,
  { auth, tasks = [], ...options }: MockTaskOptions = {},
): MockTask<Input, Output> {
  const world = new World({ ...options, tasks: [...new Set([task, ...tasks])] });
  const origin = { auth: { ...NOBODY, ...auth }, origin: ORIGIN };
  return {
    ...controls(world),
    async trigger(payload, triggerOptions = {}) {
      const { id } = await world.act(() => triggerNow(task.id, payload, triggerOptions, origin));
      return testRun(world, id);
    },
  };
}
