import { Execution } from "../engine/execution.ts";
import type { Journal } from "../engine/journal.ts";
import { StintError } from "../engine/stint-error.ts";
import { clock, earliest, within } from "../platform/clock.ts";
import { report } from "../platform/env.ts";
import { PATIENCE_MS } from "../platform/runner.ts";
import { type TaskDefinition, tasks } from "./definition.ts";
import { Presence } from "./presence.ts";
import { callRun, type Hint, LEASE_MS, type Lease, LONGEST_SILENCE_MS, type Report } from "./protocol.ts";
import { sliceOf } from "./slice.ts";
import { LONGEST_SLICE_MS, SliceBudget } from "./slice-budget.ts";

/** After this long, a slice ends as soon as no step is running. The batch's CPU limit is shared, and the next batch is waiting. */
const SLICE_MS = 10_000;
const HEARTBEAT_MS = 2500;

export function isHint(body: unknown): body is Hint {
  return (body as Hint | null)?.stint === "slice";
}

/** Never throws. If anything goes wrong here, the run's object notices and carries on. */
export async function consume({ runId, task: id, version }: Hint): Promise<void> {
  // During a rollout this consumer may have other code than the run's object. It leaves such a hint unclaimed.
  const task = tasks().version(id, version);
  if (!task) return;
  const presence = new Presence(runId);
  const endsAt = clock.now() + LONGEST_SLICE_MS;
  try {
    // Together, since another run of the batch may take the thread as soon as its own claim is answered.
    const [lease] = await Promise.all([callRun(runId, (run) => run.claim(presence.claimant)), presence.keep()]);
    if (!lease) return;
    const outcome = await execute(task, lease, presence, endsAt);
    await callRun(runId, (run) => run.release(lease.epoch, outcome));
  } catch (error) {
    const expected = error instanceof StintError && (error.code === "lease_lost" || error.code === "canceled");
    if (!expected) report(`a slice of ${runId} failed`, error);
  } finally {
    presence.close();
  }
}

/** Executes a run up to its next wait, or the end of the slice's time. Rejects if the lease is lost. */
async function execute(
  task: TaskDefinition,
  { epoch, run, payload, snapshot, values, wakeAt }: Lease,
  presence: Presence,
  endsAt: number,
): Promise<Report> {
  const slice = sliceOf(task, run, payload);
  const over = Promise.withResolvers<Report>();
  const budget = new SliceBudget(endsAt);
  const timers: { heartbeat?: () => void; budget?: () => void; end?: () => void } = {};

  // A consumer hears of timers, results and cancels only in replies, so it asks again by the next deadline.
  const askAgainBy = (deadline: number | null) => {
    timers.heartbeat?.();
    const delay = earliest(HEARTBEAT_MS, deadline === null ? null : Math.max(deadline - clock.now(), 1));
    timers.heartbeat = clock.after(Number(delay), () => execution.poll());
  };
  // With no answer for as long as the object would wait, the run may be executing elsewhere, so the steps here must be aborted.
  const call: typeof callRun = (id, invoke) =>
    within((presence.open ? LONGEST_SILENCE_MS : LEASE_MS) - HEARTBEAT_MS, async () => {
      const [reply] = await Promise.all([callRun(id, invoke), presence.keep()]);
      return reply;
    });

  const journal: Journal = {
    async commit(writes, cursor) {
      // The time starts with new work, so a slice makes progress however long its replay takes.
      if (writes.length > 0) timers.budget ??= clock.after(SLICE_MS, () => execution.drain({ gently: true }));
      budget.note(writes);
      const reply = await call(run.runId, (object) => object.commit(epoch, writes, cursor));
      askAgainBy(reply.wakeAt);
      return reply.news;
    },
    read: async (key) => values.get(key) ?? call(run.runId, (object) => object.value(epoch, key)),
  };

  const execution = new Execution({
    id: slice.id,
    context: slice.context,
    retry: slice.retry,
    journal,
    snapshot,
    clock,
    patienceMs: run.pinned ? PATIENCE_MS : 0,
    holdsBack: () => budget.holdsBack,
    onIdle(certain) {
      execution.close();
      over.resolve(certain || run.pinned ? { type: "rested", cursor: execution.cursor } : { type: "unsure" });
    },
  });

  askAgainBy(wakeAt);
  timers.end = clock.after(endsAt - clock.now(), () => {
    execution.close();
    over.resolve({ type: "overran" });
  });
  void execution
    .run(() => slice.main(execution.signal))
    .then((ending) => (ending.type === "lost" ? over.reject(ending.error) : over.resolve(slice.report(ending))));
  try {
    return await over.promise;
  } finally {
    for (const cancel of Object.values(timers)) cancel();
  }
}
