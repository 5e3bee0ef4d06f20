import type { Start } from "../platform/mail.ts";
import type { Owner, Place } from "../platform/owner.ts";
import { tracePath } from "../traces/spans.ts";

export const RUN_STATUSES = [
  "DELAYED",
  "QUEUED",
  "EXECUTING",
  "WAITING",
  "PENDING_VERSION",
  "COMPLETED",
  "FAILED",
  "CANCELED",
  "EXPIRED",
  "TIMED_OUT",
  "CRASHED",
] as const;

export type RunStatus = (typeof RUN_STATUSES)[number];
export type FinalStatus = Extract<RunStatus, "COMPLETED" | "FAILED" | "CANCELED" | "CRASHED">;

export type Phase =
  /** Has something to do, and nobody has been asked to do it. */
  | { is: "ready" }
  /** A hint is on the queue. If no consumer has claimed the slice by `until`, the object acts. */
  | { is: "offered"; until: number; hints: number }
  | { is: "leased"; until: number }
  /** Executing in the object. If no execution is in memory, it was interrupted. */
  | { is: "local" }
  /** Only waits are outstanding, and the function has heard of every completion up to `cursor`. */
  | { is: "resting"; cursor: number }
  | { is: "retrying"; until: number }
  | { is: "done"; status: FinalStatus };

/** A run, as its object stores it. The payload, the output and the journal are kept apart. */
export interface RunState extends Omit<Start, "type"> {
  phase: Phase;
  place: Place;
  /** `runOn` fixed the place, so the object never takes over. */
  pinned: boolean;
  keepsSubtasks: boolean;
  /** Rises with each lease. A consumer that presents an older one is refused. */
  epoch: number;
  attempt: number;
  revision: number;
  deployment: string | null;
  createdAt: number;
  startedAt: number | null;
  finishedAt: number | null;
  error: { name: string; message: string } | null;
}

export function newRun({ type, ...start }: Start, runOn: Place | undefined, now: number): RunState {
  const { parent, scheduleId } = start;
  // Someone is waiting for a run that a request or a chat started, so it skips the queue.
  const background = parent ? !parent.keepsSubtasks : scheduleId !== undefined;
  return {
    ...start,
    phase: { is: "ready" },
    place: runOn ?? (background ? "consumer" : "object"),
    pinned: runOn !== undefined,
    keepsSubtasks: parent?.keepsSubtasks === true && parent.address.startsWith("run:"),
    epoch: 0,
    attempt: 1,
    revision: 0,
    deployment: null,
    createdAt: now,
    startedAt: null,
    finishedAt: null,
    error: null,
  };
}

const STATUSES = {
  ready: "QUEUED",
  offered: "QUEUED",
  leased: "EXECUTING",
  local: "EXECUTING",
  resting: "WAITING",
  retrying: "WAITING",
} as const;

export function statusOf({ phase }: RunState): RunStatus {
  return phase.is === "done" ? phase.status : STATUSES[phase.is];
}

export function asOwner({ runId, auth, parent, keepsSubtasks }: RunState): Owner {
  const address = `run:${runId}` as const;
  const depth = (parent?.depth ?? 0) + 1;
  return {
    address,
    auth,
    clientData: parent?.clientData,
    path: tracePath(address, parent?.path),
    depth,
    keepsSubtasks,
  };
}
