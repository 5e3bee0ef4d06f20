import pMap from "p-map";
import { StintClientError } from "../../client/error.ts";
import { explain, stint } from "../connection.ts";
import { status } from "../terminal.ts";
import type { Sandbox } from "./sandbox.ts";

/** The engine waits a second before it holds a run, so many are checked at once. */
const AT_ONCE = 50;
const READS_OF_A_MOVING_RUN = 3;
const limitFor = (entries: number) => 30_000 + entries * 10;

export interface LiveRun {
  id: string;
  taskIdentifier: string;
  version: number;
}

export type Verdict =
  { is: "fine" | "ended" } | { is: "held" | "unchecked"; message: string; recorded?: string; asked?: string };

export async function listLiveRuns(): Promise<LiveRun[]> {
  const runs: LiveRun[] = [];
  for await (const run of stint().runs.list({ live: "true", limit: 100 })) runs.push(run);
  return runs;
}

/** A verdict for each run, in their order. */
export function checkAll(runs: LiveRun[], sandbox: Sandbox): Promise<Verdict[]> {
  const stuck = new AbortController();
  let done = 0;

  async function check(id: string): Promise<Verdict> {
    stuck.signal.throwIfAborted();
    const run = await readRun(id);
    if (!run) return { is: "ended" };
    const limitMs = limitFor(run.entries.length);
    // Code that never yields stops the sandbox's own timers, and every other replay with them.
    const timer = setTimeout(
      () => stuck.abort(new Error("The Worker stopped answering. Look for an endless loop.")),
      limitMs * 2,
    );
    return sandbox.ask<Verdict>({ ...run, limitMs }, stuck.signal).finally(() => clearTimeout(timer));
  }

  async function verdictOn({ id }: LiveRun): Promise<Verdict> {
    const verdict = await check(id).catch((error): Verdict => {
      if (error instanceof StintClientError && (error.status === 401 || error.status === 403)) throw error;
      return { is: "unchecked", message: explain(error).message };
    });
    status(`Checked ${++done} of ${runs.length} runs`);
    return verdict;
  }
  return pMap(runs, verdictOn, { concurrency: AT_ONCE });
}

/** Nothing, if it has ended or was erased since it was listed. */
async function readRun(id: string) {
  try {
    for (let reads = 0; reads < READS_OF_A_MOVING_RUN; reads++) {
      const { start, revision, data: entries, nextCursor } = await stint().runs.journal(id);
      if (start?.state.finishedAt != null) return undefined;
      let page = { revision, nextCursor };
      while (page.nextCursor !== null && page.revision === revision) {
        const next = await stint().runs.journal(id, { cursor: page.nextCursor });
        entries.push(...next.data);
        page = next;
      }
      if (page.revision === revision) return { ...start, entries };
    }
  } catch (error) {
    if (error instanceof StintClientError && error.code === "run_not_found") return undefined;
    throw error;
  }
  throw new Error("Its journal kept changing while it was read. Check again when it is waiting.");
}
