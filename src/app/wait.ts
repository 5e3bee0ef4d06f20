import { type ApprovalOutcome, waitForApproval } from "../ai/approval-wait.ts";
import type { ToolPolicy } from "../ai/policy.ts";
import { vetoOf } from "../capability/veto.ts";
import type { Duration } from "../engine/duration.ts";
import { type KeyOption, keyFor, suspending } from "../engine/step.ts";
import { StintError } from "../engine/stint-error.ts";
import { wait as sleeps } from "../engine/wait.ts";
import { tokenWaits } from "../gates/tokens.ts";
import { checkOptions } from "../platform/input.ts";

export interface ApprovalOptions<Input> extends KeyOption {
  /** What is to be approved. It is shown as the approval's `toolName`. */
  name?: string;
  /** What the person is shown. */
  input?: Input;
  approver?: ToolPolicy<Input>["approver"];
  /** After this, it ends as `expired`. By default it waits for ever. */
  timeout?: Duration;
}

/** Every way to suspend. None costs anything while it lasts, and all survive crashes and deploys. */
export const wait = {
  ...sleeps,
  ...tokenWaits,

  /** In a task: asks a person, through the run's `pendingApprovals`. */
  forApproval<Input>(options: ApprovalOptions<Input> = {}): Promise<ApprovalOutcome> {
    return suspending("wait.forApproval()", async (scope) => {
      const { caller, activity } = scope;
      if (caller.context.grants)
        throw new StintError(
          "invalid_call",
          "wait.forApproval() is for tasks. In a chat, use a tool with toolApproval.",
        );
      checkOptions("wait.forApproval()", options, ["name", "input", "approver", "timeout", "key"]);
      const reason = vetoOf("ask a person", caller.context);
      if (reason) return { approved: false, status: "denied", actor: null, reason };
      const { name = "approval", input, approver, timeout } = options;
      const policy = { approver, approvalTimeout: timeout } as ToolPolicy;
      const asking = { key: keyFor(scope, `approval:${name}`, options), name, input, policy };
      const { shown, ...outcome } = await waitForApproval(caller, (call) => caller.call(call, activity), asking);
      return outcome;
    });
  },
};
