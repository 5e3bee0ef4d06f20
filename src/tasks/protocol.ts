import type { Entry, Snapshot, Write } from "../engine/journal.ts";
import type { Encoded } from "../engine/values.ts";
import { type Answer, callObject } from "../platform/calls.ts";
import type { Start } from "../platform/mail.ts";
import type { Letter } from "../platform/outbox.ts";
import type { RunState } from "./state.ts";

/** A 10 s lease, and 1 s for another consumer to claim the slice, fit the promise to resume within 15 s. */
export const LEASE_MS = 10_000;

/** The queue carries only hints. The run's object holds the truth, so one may be lost, doubled or late. */
export interface Hint {
  stint: "slice";
  runId: string;
}

export interface Lease {
  epoch: number;
  run: RunState;
  payload: Encoded;
  snapshot: Snapshot;
  /** As many of the journal's values as fit. The rest are read one by one. */
  values: Map<string, Encoded>;
  wakeAt: number | null;
}

/** How a slice of a run ended, wherever it executed. */
export type Report =
  | { type: "returned"; output: Encoded }
  | { type: "threw"; error: Encoded; retryAt: number | null }
  /** There is more to do: replay it. */
  | { type: "drained" }
  | { type: "rested"; cursor: number }
  /** It went quiet, but may be awaiting something that the journal cannot see. Only an object can wait and see. */
  | { type: "unsure" };

export interface RunObject {
  begin(letter: Letter<Start>): Promise<Answer<void>>;
  read(): Promise<Answer<{ run: RunState; output: Encoded | undefined } | undefined>>;
  cancel(): Promise<Answer<void>>;
  claim(): Promise<Answer<Lease | undefined>>;
  /** Also renews the lease. */
  commit(epoch: number, writes: Write[], cursor: number): Promise<Answer<{ news: Entry[]; wakeAt: number | null }>>;
  value(epoch: number, key: string): Promise<Answer<Encoded>>;
  release(epoch: number, report: Report): Promise<Answer<void>>;
}

export function callRun<T>(id: string, invoke: (run: RunObject) => Promise<Answer<T>>): Promise<T> {
  return callObject("StintRun", id, invoke);
}
