import { journaled } from "../engine/step.ts";
import { quote, StintError } from "../engine/stint-error.ts";
import { decode } from "../engine/values.ts";
import type { Page } from "../platform/http.ts";
import { checkInput } from "../platform/input.ts";
import { listRuns } from "../traces/queries.ts";
import { callRun } from "./protocol.ts";
import { type RunResource, type RunSummary, runListQuery, toResource } from "./resources.ts";
import type { RunState, RunStatus } from "./state.ts";

export async function findRun(id: string): Promise<{ run: RunState; output: unknown } | undefined> {
  const found = /^run_[0-9a-f]{32}$/.test(id) ? await callRun(id, (run) => run.read()) : undefined;
  return found && { run: found.run, output: found.output && decode(found.output) };
}

export function runNotFound(id: string): never {
  throw new StintError("run_not_found", `There is no run ${quote(id)}. Use the id that its trigger returned.`);
}

export async function retrieveRun(id: string): Promise<RunResource> {
  const { run, output } = (await findRun(id)) ?? runNotFound(id);
  return toResource(run, output);
}

export async function cancelRun(id: string): Promise<RunResource> {
  await retrieveRun(id);
  await callRun(id, (run) => run.cancel());
  return retrieveRun(id);
}

export const runs = {
  /** Always current. Unlike over HTTP, the output keeps its dates, maps and so on. */
  retrieve: (id: string): Promise<RunResource> => journaled("runs.retrieve", () => retrieveRun(id)),

  /** Aborts its running steps, and cancels the subtasks that it awaits. A run that has ended is left as it is. */
  cancel: (id: string): Promise<RunResource> => journaled("runs.cancel", () => cancelRun(id)),

  /** Newest first, from the trace store, which may lag by a second or two. */
  list: (
    query: { task?: string; status?: RunStatus; limit?: number; cursor?: string } = {},
  ): Promise<Page<RunSummary>> =>
    journaled("runs.list", () => listRuns(checkInput(runListQuery, query)) as Promise<Page<RunSummary>>),
};
