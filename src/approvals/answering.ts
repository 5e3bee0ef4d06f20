import type { ToolPolicy } from "../ai/policy.ts";
import { actorOf, type Principal } from "../auth/principal.ts";
import { covers } from "../auth/roles.ts";
import { quote, StintError } from "../engine/stint-error.ts";
import { within } from "../platform/clock.ts";
import { report } from "../platform/env.ts";
import type { ApprovalResource } from "./resources.ts";
import type { Approval, Resolution } from "./store.ts";

const APPROVER_LIMIT_MS = 10_000;

export interface ApprovalAnswer {
  id: string;
  approved: boolean;
  reason?: string;
  /** On whose behalf, if one of the team says so. */
  actor?: string;
}

/** From a sub-agent's run to the chat that shows its approvals: one was asked for, or has been resolved. */
export interface Relay {
  type: "relay";
  journalId?: string;
  approval: ApprovalResource;
}

/** From that chat: this sender has written a new message. If they could have denied the approval, that ends it. */
export interface Supersede {
  type: "supersede";
  id: string;
  sender: Principal;
}

/** Finds the approver in the code that is deployed now. */
export type FindApprover = () => Promise<ToolPolicy["approver"]>;

/** Whether someone who may write to the chat or run may also answer this approval. Any doubt is a no. */
export async function mayAnswer(
  { approver: kind, toolName, input }: Approval,
  { auth, role }: Principal,
  find: FindApprover,
): Promise<boolean> {
  const operator = covers(role, "approver");
  if (kind !== "function") return kind === "participant" || operator;
  try {
    const approver = await find();
    if (typeof approver !== "function") return operator; // a deploy has removed it
    return (
      (await within(APPROVER_LIMIT_MS, () =>
        approver(structuredClone({ auth, operator, role: role ?? null, input })),
      )) === true
    );
  } catch (error) {
    report(`the approver of ${toolName} failed, so the answer was refused`, error);
    return false;
  }
}

export async function requireApprover(approval: Approval, principal: Principal, find: FindApprover): Promise<void> {
  if (await mayAnswer(approval, principal, find)) return;
  const who =
    approval.approver === "operator"
      ? "an operator: a key or person with the approver role or above"
      : "someone its approver accepts";
  const message = `You may not answer the approval for ${quote(approval.toolName)}. It must be answered by ${who}.`;
  throw new StintError("forbidden", message);
}

/** The approval that an answer is for, if it is pending. The same answer again is fine, and any other is refused. */
export function stillPending<Known extends Pick<Approval, "status" | "toolName">>(
  approval: Known | undefined,
  { id, approved }: ApprovalAnswer,
): Known | undefined {
  if (!approval) {
    const message = `There is no approval ${quote(id)} here, so nothing ran. Answer one of the pendingApprovals.`;
    throw new StintError("approval_not_found", message);
  }
  if (approval.status === "pending") return approval;
  if (approval.status === (approved ? "approved" : "denied")) return undefined;
  const message = `The approval for ${quote(approval.toolName)} is already ${approval.status}, so this answer was refused. Reload to see the outcome.`;
  throw new StintError("approval_conflict", message);
}

export function resolutionOf({ approved, reason, actor }: ApprovalAnswer, principal: Principal): Resolution {
  return { status: approved ? "approved" : "denied", reason, actor: actorOf(principal, actor) };
}

export const SUPERSEDED = "The person sent a new message instead of answering.";

export function supersededBy(sender: Principal): Resolution {
  return { status: "superseded", reason: SUPERSEDED, actor: actorOf(sender) };
}
