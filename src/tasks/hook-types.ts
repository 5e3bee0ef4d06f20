import type { ApprovalResource } from "../approvals/resources.ts";
import type { RunContext } from "../capability/task.ts";

export type FailureStatus = "FAILED" | "CRASHED" | "TIMED_OUT" | "EXPIRED";

export interface HookArguments<Payload> {
  ctx: RunContext;
  /** Undefined if the run has been deleted. */
  payload: Payload;
  /** The same if the hook is retried. */
  idempotencyKey: string;
}

type Hook<Payload, More> = (args: HookArguments<Payload> & More) => unknown;

/** Each runs as a step of a run of its own: it survives crashes, is retried, and cannot change the run that it is about. */
export interface Hooks<Payload = unknown, Output = unknown> {
  onSuccess?: Hook<Payload, { output: Output }>;
  onFailure?: Hook<Payload, { status: FailureStatus; error: Error }>;
  onCancel?: Hook<Payload, unknown>;
  /** However the run ended, after the hook for that way. */
  onComplete?: Hook<
    Payload,
    {
      status: "COMPLETED" | "CANCELED" | FailureStatus;
      result: { ok: true; output: Output } | { ok: false; error: Error };
    }
  >;
  onApprovalRequested?: Hook<Payload, { approval: ApprovalResource }>;
  onApprovalResolved?: Hook<Payload, { approval: ApprovalResource }>;
}

export const HOOK_NAMES = [
  "onSuccess",
  "onFailure",
  "onCancel",
  "onComplete",
  "onApprovalRequested",
  "onApprovalResolved",
] as const satisfies (keyof Hooks)[];
