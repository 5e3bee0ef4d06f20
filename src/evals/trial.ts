import type { UIMessage } from "ai";
import { asError } from "../engine/errors.ts";
import { deriveId } from "../engine/ids.ts";
import { preview } from "../engine/json.ts";
import { currentScope, type Scope } from "../engine/scope.ts";
import { journaled, keyFor } from "../engine/step.ts";
import { quote, StintError } from "../engine/stint-error.ts";
import { NOBODY } from "../platform/context.ts";
import { findRun } from "../tasks/control.ts";
import type { Scorer } from "../tasks/scoring.ts";
import { traceContextOf } from "../tasks/state.ts";
import { awaitedCall, childEnvelope, type Reply } from "../tasks/trigger.ts";
import { redactFully } from "../traces/privacy.ts";
import type { Case } from "./cases.ts";
import { scorersFor, taskFor } from "./definition.ts";
import { type Plan, type Result, reportOf } from "./report.ts";
import type { TrialDetail } from "./resources.ts";
import { brief, fromReply, grade, recordScore } from "./scoring.ts";
import { requestFor } from "./targets.ts";

const MAX_OUTPUT_CHARACTERS = 8000;
const TARGET_KEY = "target";

/** Runs one case through the target, scores what came out, and tells the report. */
export async function runTrial(payload: unknown): Promise<void> {
  const { evalId, number } = payload as { evalId: string; number: number };
  const scope = currentScope() as Scope;
  const context = scope.caller.context;
  const { plan, case: item } = await journaled("read the case", () => reportOf(evalId).trial(number));
  // Scorers are held to an eval's rules too, but get none of its mocks or prompt versions.
  context.inherited.trial = { id: scope.caller.id, liveTools: plan.liveTools };

  const outcome = await runTarget(scope, plan, item);
  const run = await journaled("read the run", async () => {
    const state = (await findRun(deriveId("run", scope.caller.id, outcome.key)))?.run;
    const { startedAt, finishedAt } = state ?? {};
    return (
      state && { site: traceContextOf(state), durationMs: startedAt && finishedAt ? finishedAt - startedAt : null }
    );
  });

  let detail = failure(plan, outcome.error ?? "");
  if (outcome.error === undefined) {
    const seen =
      "agent" in plan.target ? fromReply(outcome.output as UIMessage) : { output: outcome.output, toolCalls: [] };
    const subject = { ...seen, input: item.input, expected: item.expected, metadata: item.metadata ?? {} };
    const known = scorersFor(plan.definition, plan.target);
    const scores = await Promise.all(
      plan.scorers.map((name) => grade(known.find((found) => found.name === name) ?? removed(name), subject)),
    );
    const [output, toolCalls] = [seen.output, seen.toolCalls].map((value) =>
      redactFully(preview(value, "output", MAX_OUTPUT_CHARACTERS), "output"),
    );
    detail = { runId: null, output, toolCalls, error: null, scores };
  }
  if (run) for (const graded of detail.scores) recordScore(run.site, "eval", graded);
  const result = resultOf(number, { ...detail, runId: run?.site.runId ?? null });
  await journaled("report", () =>
    reportOf(evalId).record({ ...result, path: context.site.path, durationMs: run?.durationMs ?? null }),
  );
}

async function runTarget(
  scope: Scope,
  plan: Plan,
  item: Case,
): Promise<{ key: string; output?: unknown; error?: string }> {
  const { target, prompts, mockedBy, liveTools, timeoutMs } = plan;
  const key = keyFor(scope, TARGET_KEY, {});
  const envelope = async () => {
    const { payload, clientData } = await requestFor(target, item);
    const { message, value } = await childEnvelope(scope, key, taskFor(target), payload, {});
    const trial = { id: scope.caller.id, prompts, mockedBy, liveTools, mocks: { ...plan.mocks, ...item.mocks } };
    const parent = message.parent && { ...message.parent, clientData, trial };
    return { message: { ...message, auth: { ...NOBODY, ...item.auth }, parent }, value };
  };
  try {
    const { output } = await scope.caller.call<Reply>(awaitedCall(scope, TARGET_KEY, key, envelope, timeoutMs));
    return { key, output };
  } catch (thrown) {
    if (thrown instanceof StintError && thrown.code === "timed_out") {
      return {
        key,
        error: `The target did not finish within ${timeoutMs / 1000} s. Raise the eval's timeout, or mock what it waits for.`,
      };
    }
    const error = asError(thrown);
    return { key, error: (error.name === "SubtaskError" ? asError(error.cause) : error).message };
  }
}

/** It scores 0. Left out, a target would look better for failing on its hardest cases. */
export function failure({ scorers }: Pick<Plan, "scorers">, error: string): TrialDetail {
  const scores = scorers.map((scorer) => ({ scorer, value: 0, reason: "The target failed.", error: null }));
  return { runId: null, output: null, toolCalls: [], error: brief(error), scores };
}

export function resultOf(number: number, detail: TrialDetail): Result {
  const scores = Object.fromEntries(detail.scores.map(({ scorer, value }) => [scorer, value]));
  return { number, path: null, failed: detail.error !== null, durationMs: null, scores, detail };
}

function removed(name: string): Scorer {
  return { name, score: () => Promise.reject(new Error(`A deploy has removed the scorer ${quote(name)}.`)) };
}
