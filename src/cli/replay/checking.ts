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
export async function checkAll(runs: LiveRun[], sandbox: Sandbox): Promise<Verdict[]> {
  const verdicts: Verdict[] = [];
  const stuck = new AbortController();
  const queue = runs.entries();
  let [done, refused] = [0, false];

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

  async function work(): Promise<void> {
    for (const [index, { id }] of queue) {
      if (refused) return;
      verdicts[index] = await check(id).catch((error): Verdict => {
        refused ||= error instanceof StintClientError && (error.status === 401 || error.status === 403);
        if (refused) throw error;
        return { is: "unchecked", message: explain(error).message };
      });
      status(`Checked ${++done} of ${runs.length} runs`);
    }
  }
  await Promise.all(Array.from({ length: AT_ONCE }, work));
  return verdicts;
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
