import type { Duration } from "../engine/duration.ts";
import { journaled, newId } from "../engine/step.ts";
import type { Page } from "../platform/http.ts";
import { checkInput } from "../platform/input.ts";
import type { RunStatus } from "../platform/run-status.ts";
import { type RunCost, readRunCost } from "../traces/costs.ts";
import { listRuns, type Paging } from "../traces/lists.ts";
import { readTrace } from "../traces/reading.ts";
import { type SpanResource, traceQuery } from "../traces/resources.ts";
import { bulkRequest, startBulk } from "./bulk.ts";
import {
  cancelRun,
  deleteRun,
  forkRequest,
  forkRun,
  replayRun,
  requireRunView,
  rescheduleRun,
  resumeRun,
  retrieveRun,
  retryRequest,
  retryRun,
} from "./control.ts";
import type { ErasureResource } from "./erasure.ts";
import { type JournalResource, journalQuery, readJournal } from "./journal-api.ts";
import { type RunResource, type RunSummary, runListQuery } from "./resources.ts";
import type { RetryRequest } from "./retrying.ts";
import type { RunHandle } from "./starting.ts";
import { siteOf } from "./state.ts";

export interface RunFilter {
  task?: string;
  status?: RunStatus;
  /** Only those that failed, crashed, timed out or expired. */
  failed?: "true";
  tag?: string;
}

async function pathOf(id: string): Promise<string> {
  return siteOf((await requireRunView(id)).run).path;
}

export const runs = {
  /** Always current. Unlike over HTTP, the output keeps its dates, maps and so on. */
  retrieve: (id: string): Promise<RunResource> => journaled("runs.retrieve", () => retrieveRun(id)),

  /** Newest first, from the trace store, which may lag by a second or two. */
  list: (query: RunFilter & { id?: string; limit?: number; cursor?: string } = {}): Promise<Page<RunSummary>> =>
    journaled("runs.list", () => listRuns(checkInput(runListQuery, query)) as Promise<Page<RunSummary>>),

  /** Its spans and its subtasks'. */
  trace: (id: string, paging: Partial<Paging> = {}): Promise<Page<SpanResource>> =>
    journaled("runs.trace", async () => readTrace(await pathOf(id), checkInput(traceQuery, paging))),

  /** A page of its journal, with the payload and every recorded value. */
  journal: (id: string, paging: Partial<Paging> = {}): Promise<JournalResource> =>
    journaled("runs.journal", () => readJournal(id, checkInput(journalQuery, paging))),

  /** What its model calls used, with its subtasks' and without. */
  cost: (id: string): Promise<RunCost> => journaled("runs.cost", async () => readRunCost(await pathOf(id))),

  /** Aborts its running steps, and cancels the subtasks that it awaits. A run that has ended is left as it is. */
  cancel: (id: string): Promise<RunResource> => journaled("runs.cancel", () => cancelRun(id)),

  /** Continues a run that failed or was cancelled, from where it stopped. Refused if work may have been taken back. */
  retry: (id: string, options: RetryRequest = {}): Promise<RunResource> =>
    journaled("runs.retry", () =>
      retryRun(id, { idempotencyKey: newId("retry", id), ...checkInput(retryRequest, options) }),
    ),

  /** Starts a new run with this one's journal, up to the call that has this name or key. */
  fork: (id: string, options: { from: string; idempotencyKey?: string }): Promise<RunHandle> =>
    journaled("runs.fork", () => forkRun(id, checkInput(forkRequest, options))),

  /** Lets a `DIVERGED` run take its code's new path. Work that was renamed or moved is done again. */
  resume: (id: string): Promise<RunResource> => journaled("runs.resume", () => resumeRun(id)),

  /** Starts a new run from nothing, with the same payload. */
  replay: (id: string): Promise<RunHandle> => journaled("runs.replay", () => replayRun(id, newId("run", id))),

  /** Moves the start of a `DELAYED` run. */
  reschedule: (id: string, { delay }: { delay: Duration | Date }): Promise<RunResource> =>
    journaled("runs.reschedule", () => rescheduleRun(id, delay)),

  /** Stops it, and removes it with its subtasks and traces. Names those that it did not await, which finish first. */
  delete: (id: string): Promise<ErasureResource> => journaled("runs.delete", () => deleteRun(id)),

  /** Acts on every run that matches. Returns the run that is doing so. */
  bulk: (action: "cancel" | "retry" | "replay", filter: RunFilter | { ids: string[] }): Promise<RunHandle> =>
    journaled("runs.bulk", () =>
      startBulk(checkInput(bulkRequest, { action, filter }), newId("run", JSON.stringify([action, filter]))),
    ),
};
