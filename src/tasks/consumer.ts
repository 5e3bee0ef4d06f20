import { Execution } from "../engine/execution.ts";
import type { Journal } from "../engine/journal.ts";
import { StintError } from "../engine/stint-error.ts";
import { clock, earliest, within } from "../platform/clock.ts";
import { report } from "../platform/env.ts";
import { PATIENCE_MS } from "../platform/runner.ts";
import { type TaskDefinition, tasks } from "./definition.ts";
import { callRun, type Hint, LEASE_MS, type Lease, type Report } from "./protocol.ts";
import { sliceOf } from "./slice.ts";

/** After this long, a slice ends as soon as no step is running. The batch's CPU limit is shared, and the next batch is waiting. */
const SLICE_MS = 10_000;
const HEARTBEAT_MS = 2500;

export function isHint(body: unknown): body is Hint {
  return (body as Hint | null)?.stint === "slice";
}

/** Never throws. If anything goes wrong here, the run's object notices and carries on. */
export async function consume({ runId, task: id, version }: Hint): Promise<void> {
  // During a rollout this consumer may have other code than the run's object. It leaves such a hint unclaimed.
  const task = tasks.version(id, version);
  if (!task) return;
  try {
    const lease = await callRun(runId, (run) => run.claim());
    if (!lease) return;
    const outcome = await execute(task, lease);
    await callRun(runId, (run) => run.release(lease.epoch, outcome));
  } catch (error) {
    const expected = error instanceof StintError && (error.code === "lease_lost" || error.code === "canceled");
    if (!expected) report(`a slice of ${runId} failed`, error);
  }
}

/** Executes a run up to its next wait, or the end of the slice's time. Rejects if the lease is lost. */
async function execute(
  task: TaskDefinition,
  { epoch, run, payload, snapshot, values, wakeAt }: Lease,
): Promise<Report> {
  const slice = sliceOf(task, run, payload);
  const over = Promise.withResolvers<Report>();
  const timers: { heartbeat?: () => void; budget?: () => void } = {};

  // A consumer hears of timers, results and cancels only in replies, so it asks again by the next deadline.
  const askAgainBy = (deadline: number | null) => {
    timers.heartbeat?.();
    const delay = earliest(HEARTBEAT_MS, deadline === null ? null : Math.max(deadline - clock.now(), 1));
    timers.heartbeat = clock.after(Number(delay), () => execution.poll());
  };
  // With no answer for a whole lease, the run may be executing elsewhere, so the steps here must be aborted.
  const call: typeof callRun = (id, invoke) => within(LEASE_MS - HEARTBEAT_MS, () => callRun(id, invoke));

  const journal: Journal = {
    async commit(writes, cursor) {
      // The time starts with new work, so a slice makes progress however long its replay takes.
      if (writes.length > 0) timers.budget ??= clock.after(SLICE_MS, () => execution.drain({ gently: true }));
      const reply = await call(run.runId, (object) => object.commit(epoch, writes, cursor));
      askAgainBy(reply.wakeAt);
      return reply.news;
    },
    read: async (key) => values.get(key) ?? call(run.runId, (object) => object.value(epoch, key)),
  };

  const execution = new Execution({
    id: run.runId,
    owner: slice.owner,
    retry: slice.retry,
    journal,
    snapshot,
    clock,
    patienceMs: run.pinned ? PATIENCE_MS : 0,
    onIdle(certain) {
      execution.close();
      over.resolve(certain || run.pinned ? { type: "rested", cursor: execution.cursor } : { type: "unsure" });
    },
  });

  askAgainBy(wakeAt);
  void execution
    .run(() => slice.main(execution.signal))
    .then((ending) => (ending.type === "lost" ? over.reject(ending.error) : over.resolve(slice.report(ending))));
  try {
    return await over.promise;
  } finally {
    for (const cancel of Object.values(timers)) cancel();
  }
}
