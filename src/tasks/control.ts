import type { Duration } from "../engine/duration.ts";
import { StintError } from "../engine/stint-error.ts";
import { decode, type Encoded } from "../engine/values.ts";
import { clock } from "../platform/clock.ts";
import { tasks } from "./definition.ts";
import { describeErasure, type ErasureResource } from "./erasure.ts";
import { timeAfter } from "./options.ts";
import { callRun, type RunView } from "./protocol.ts";
import { type RunResource, runNotFound, toResource } from "./resources.ts";
import { handleFor, type RunHandle, startMessage, startNow } from "./starting.ts";
import { siteOf } from "./state.ts";
import { refuseInTrial } from "./trials.ts";

// What can be done to a run. The routes, the in-process API and bulk actions all come through here.

export async function findRun(id: string): Promise<RunView | undefined> {
  return /^run_[0-9a-f]{32}$/.test(id) ? callRun(id, (run) => run.read()) : undefined;
}

export async function requireRunView(id: string): Promise<RunView> {
  return (await findRun(id)) ?? runNotFound(id);
}

export async function withOutput(view: RunView): Promise<RunResource> {
  const { runId, phase } = view.run;
  const completed = phase.is === "done" && phase.status === "COMPLETED";
  const output = completed ? await callRun(runId, (run) => run.content("output")) : undefined;
  return toResource(view, output && decode(output));
}

export async function retrieveRun(id: string): Promise<RunResource> {
  return withOutput(await requireRunView(id));
}

async function act(id: string, action: Parameters<typeof callRun<void>>[1]): Promise<RunResource> {
  await requireRunView(id);
  await callRun(id, action);
  return retrieveRun(id);
}

export const cancelRun = (id: string) => act(id, (run) => run.cancel());

export async function retryRun(id: string): Promise<RunResource> {
  refuseInTrial("retry a run");
  return act(id, (run) => run.retry());
}

export async function resumeRun(id: string): Promise<RunResource> {
  refuseInTrial("resume a run");
  return act(id, (run) => run.resume());
}

export function rescheduleRun(id: string, delay: Duration | Date): Promise<RunResource> {
  const time = timeAfter(delay, clock.now());
  return act(id, (run) => run.reschedule(time));
}

export async function deleteRun(id: string): Promise<ErasureResource> {
  await requireRunView(id);
  return describeErasure(id, await callRun(id, (run) => run.erase()));
}

/** A new run, on the newest version, with the same payload, auth, tags, priority and concurrency key. */
export async function replayRun(id: string, newId: string): Promise<RunHandle> {
  const { run } = await requireRunView(id);
  if (run.parent?.trial || siteOf(run).evalId) {
    const message =
      "The run belongs to an eval or a scorer, and a replay would use real tools in place of mocks. Retry it, or start the eval again.";
    throw new StintError("run_conflict", message);
  }
  const value = ((await callRun(id, (object) => object.content("payload"))) ?? runNotFound(id)) as Encoded;
  const { tags, priority, concurrencyKey } = run.options;
  const task = run.task.startsWith("$") ? { id: run.task, version: run.version } : tasks.get(run.task);
  const message = startMessage(task, newId, { tags, priority, concurrencyKey }, { auth: run.auth, origin: run.origin });
  return handleFor(await startNow({ message, value }));
}
