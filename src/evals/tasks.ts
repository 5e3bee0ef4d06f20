import { asError } from "../engine/errors.ts";
import { DEFAULT_RETRY } from "../engine/retry.ts";
import { currentScope, type Scope } from "../engine/scope.ts";
import { journaled, keyFor } from "../engine/step.ts";
import { wait } from "../engine/wait.ts";
import { clock, iso } from "../platform/clock.ts";
import { ownTask, type TaskDefinition } from "../tasks/definition.ts";
import { awaitedCall, childEnvelope } from "../tasks/trigger.ts";
import { countTracedTrials } from "./costs.ts";
import { conclude } from "./ending.ts";
import { EVAL_TASK } from "./isolation.ts";
import { scoreTask } from "./live.ts";
import { type Plan, reportOf } from "./report.ts";
import { tryPrompt } from "./targets.ts";
import { failure, resultOf, runTrial } from "./trial.ts";

/** A run is replayed whenever it wakes from hibernation, so none waits for more trials than this. */
const TRIALS_IN_A_PART = 500;
/** How often to look, a second apart, for the last costs to reach the trace store. */
const MAX_LOOKS = 20;

type Part = Pick<Plan, "id" | "concurrency" | "scorers"> & { start: number; end: number };

function subtask(task: TaskDefinition, number: number, payload: unknown): Promise<unknown> {
  const scope = currentScope() as Scope;
  const key = keyFor(scope, task.id, { key: `${task.id}/${number}` });
  return scope.caller.call(awaitedCall(scope, task.id, key, () => childEnvelope(scope, key, task, payload, {})));
}

const trialTask = ownTask("$eval-trial", runTrial);

const partTask = ownTask("$eval-part", async (payload) => {
  const part = payload as Part;
  let next = part.start;
  const work = async () => {
    while (next < part.end) {
      const number = next++;
      // A trial reports its target's failure itself. This is for one that crashed, or was cancelled on its own.
      await subtask(trialTask, number, { evalId: part.id, number }).catch((error) =>
        journaled("report", () => reportOf(part.id).record(resultOf(number, failure(part, asError(error).message))), {
          key: `report/${number}`,
        }),
      );
    }
  };
  await Promise.all(Array.from({ length: part.concurrency }, work));
});

export const evalTask = ownTask(EVAL_TASK, async (_, { ctx }) => {
  const { id } = ctx.run;
  const { path } = (currentScope() as Scope).caller.context.site;
  const { cases, trials, concurrency, scorers, createdAt } = await journaled("read the plan", () =>
    reportOf(id).plan(),
  );
  const total = cases * trials;
  for (let start = 0; start < total; start += TRIALS_IN_A_PART) {
    const end = Math.min(start + TRIALS_IN_A_PART, total);
    await subtask(partTask, start, { id, concurrency, scorers, start, end } satisfies Part);
  }

  let traced = false;
  for (let looks = 0; !traced && looks < MAX_LOOKS; looks++) {
    await wait.for("1s");
    // A minute's margin, for objects whose clocks differ.
    traced =
      (await journaled("look for the costs", () => countTracedTrials(id, createdAt - 60_000).catch(() => 0))) >= total;
  }
  return journaled("conclude", async () => {
    const error = await reportOf(id).misnamedTools();
    const ending = { status: error ? "failed" : "completed", error, finishedAt: iso(clock.now()) } as const;
    return conclude(id, ending, traced ? path : undefined);
  });
});

export const evalTasks = [
  evalTask,
  partTask,
  trialTask,
  ownTask("$eval-prompt", tryPrompt, DEFAULT_RETRY.maxAttempts),
  scoreTask,
];
