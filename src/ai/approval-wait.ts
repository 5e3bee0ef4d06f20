import type { Call, RecordCall } from "../engine/call.ts";
import { toMilliseconds } from "../engine/duration.ts";
import { digestOfValue } from "../engine/ids.ts";
import { SELF } from "../engine/journal.ts";
import { type Json, toJson } from "../engine/json.ts";
import type { Caller } from "../engine/scope.ts";
import { StintError } from "../engine/stint-error.ts";
import { encode } from "../engine/values.ts";
import { readApprover, type StoredApprover, type ToolPolicy } from "./policy.ts";

export interface ApprovalOutcome {
  approved: boolean;
  status: "approved" | "denied" | "expired";
  actor: string | null;
  reason: string | null;
}

/** What a run's object is told. The effect's value is the input. */
export interface ApprovalRequest extends StoredApprover {
  type: "approval";
  key: string;
  toolName: string;
  expiresAt: number | null;
}

export type ApprovalCall = RecordCall & Pick<ToolPolicy, "approver">;

/** In a run: asks a person, and suspends until they answer. `shown` is the input as they saw it, if they answered. */
export function waitForApproval(
  { clock, path }: Caller,
  make: (call: Call) => Promise<unknown>,
  { key: given, name, input, policy = {} }: { key: string; name: string; input: unknown; policy?: ToolPolicy },
): Promise<ApprovalOutcome & { shown?: Json }> {
  const { approver, approvalTimeout } = policy;
  const timeoutMs = approvalTimeout === undefined ? null : toMilliseconds(approvalTimeout);
  const stored = readApprover(approver);
  const key = path.current(given);
  const shown = toJson(input);
  const call: ApprovalCall = {
    kind: "approval",
    name,
    key,
    approver,
    digestOf: () => digestOfValue(shown),
    digestIn: (outcome) => digestOfValue((outcome as { shown?: Json }).shown),
    decide() {
      const expiresAt = timeoutMs === null ? null : clock.now() + timeoutMs;
      const message: ApprovalRequest = { type: "approval", key, toolName: name, ...stored, expiresAt };
      return {
        wakeAt: expiresAt,
        effects: [{ to: SELF, message, value: encode(shown, "An approval's input") }],
      };
    },
  };
  return (make(call) as Promise<ApprovalOutcome>).catch((error) => {
    if (!(error instanceof StintError && error.code === "timed_out")) throw error;
    return { approved: false, status: "expired", actor: null, reason: EXPIRED };
  });
}

export const EXPIRED = "The approval expired before anyone answered.";

/** What a model is told. The SDK would pass on the person's reason alone, which need not say that nothing happened. */
export function refusalForModel(reason: string | null | undefined): string {
  return `The tool did not run, because it was not approved. ${reason ?? ""}`.trim();
}
