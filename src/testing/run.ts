import { StintError } from "../engine/stint-error.ts";
import { completeTokenNow } from "../gates/tokens.ts";
import type { RunStatus } from "../platform/run-status.ts";
import { cancelRun, resumeRun, retrieveRun } from "../tasks/control.ts";
import { runs } from "../tasks/operations/runs.ts";
import type { RunResource } from "../tasks/resources.ts";
import { journalIdOf, type RunState } from "../tasks/state.ts";
import type { Spend } from "../traces/costs.ts";
import { type AnswerOptions, choose } from "./choose.ts";
import { describe } from "./replay/history.ts";
import { bearer, request } from "./requests.ts";
import type { World } from "./world.ts";

/** A schedule, or the watchdog of a step that hangs, would keep the clock moving for ever. */
const MAX_SKIPS = 10_000;

/** One run under a harness. */
export interface TestRun<Output = unknown> {
  readonly id: string;
  status(): Promise<RunStatus>;
  /** The run as `runs.retrieve()` gives it: its error, metadata, pending approvals and so on. */
  retrieve(): Promise<Omit<RunResource, "output"> & { output: Output | null }>;
  /** Moves the clock until the run ends, and returns its output. Rejects unless it completes. */
  result(): Promise<Output>;
  /** Answers a pending approval, as an operator by default. `which` is its name or id, if there are several. */
  approve(which?: string, options?: AnswerOptions): Promise<void>;
  deny(which?: string, options?: AnswerOptions): Promise<void>;
  /** Completes the token that it is waiting for. `which` is the token's id, if there are several. */
  completeToken(output?: unknown, which?: string): Promise<void>;
  cancel(): Promise<void>;
  /** Continues it after a failure or a cancel, as `runs.retry()` does. */
  retry(options?: { force?: boolean; idempotencyKey?: string }): Promise<void>;
  /** Starts a new run from the step with this name or key, as `runs.fork()` does. */
  fork(from: string, options?: { idempotencyKey?: string }): Promise<TestRun<Output>>;
  /** Lets a `DIVERGED` run take its code's new path. */
  resume(): Promise<void>;
  /** What its model calls have cost so far, with those of its subtasks and sub-agents. Moves the clock 1 s. */
  cost(): Promise<Spend>;
}

export function testRun<Output>(world: World, id: string): TestRun<Output> {
  const retrieve = async () => {
    await world.act(() => {});
    return world.act(() => retrieveRun(id));
  };
  const state = () => world.runtime.record<RunState>("StintRun", id, "run");
  const outstanding = () => world.passes.outstanding(journalIdOf(state() ?? { runId: id }));
  const answer =
    (approved: boolean) =>
    async (which?: string, { reason, as = "operator" }: AnswerOptions = {}) => {
      const approval = choose("approval", (await retrieve()).pendingApprovals, which);
      await world.act(async () => {
        const token = await bearer(as, { write: { runs: [id] } });
        await request(world, token, `/v1/runs/${id}/approvals/${approval.id}`, { body: { approved, reason } });
      });
    };

  return {
    id,
    retrieve,
    status: async () => (await retrieve()).status,
    approve: answer(true),
    deny: answer(false),
    cancel: async () => void (await world.act(() => cancelRun(id))),
    retry: async (options) => void (await world.act(() => runs.retry(id, options))),
    fork: async (from, options) => testRun(world, (await world.act(() => runs.fork(id, { ...options, from }))).id),
    resume: async () => void (await world.act(() => resumeRun(id))),
    cost: async () => (await world.readTraces(() => runs.cost(id))).total,

    async completeToken(output, which) {
      await world.act(() => {});
      const tokens = [...new Set(world.runtime.awaitedTokens(id))].map((name) => ({ id: name, toolName: name }));
      await world.act(() => completeTokenNow(choose("token", tokens, which).id, output));
    },

    async result() {
      await retrieve();
      const underWay = () => !/^(done|held)$/.test(state()?.phase.is ?? "done");
      for (let skips = 0; skips < MAX_SKIPS && underWay() && (await world.skip()); ) skips++;

      const { status, output, error, divergence, taskIdentifier } = await retrieve();
      if (status === "COMPLETED") return output;
      const run = `The run of task "${taskIdentifier}"`;
      if (divergence) throw new Error(`${run} is DIVERGED. ${divergence.message}`);
      if (error) throw new Error(`${run} ended as ${status}. ${error.name}: ${error.message}`, { cause: error });
      const waits = outstanding().slice(0, 10).map(describe).join(", ") || "its turn to start";
      const message = `${run} is ${status}, and moving the clock does not end it. It is waiting for ${waits}. Answer or unblock that before calling result().`;
      throw new StintError("invalid_call", message);
    },
  };
}
