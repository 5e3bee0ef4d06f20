import type { ToolPolicy } from "../ai/policy.ts";
import type { Principal } from "../auth/principal.ts";
import { within } from "../platform/clock.ts";
import { report } from "../platform/env.ts";
import type { Approval } from "./approvals.ts";

const APPROVER_LIMIT_MS = 10_000;

/** Whether someone who may write to the chat may also answer this approval. Any doubt is a no. */
export async function mayAnswer(
  { approver: kind, toolName, input }: Approval,
  { auth, operator }: Principal,
  policies: () => Promise<Map<string, ToolPolicy>>,
): Promise<boolean> {
  if (kind !== "function") return kind === "participant" || operator;
  try {
    const approver = (await policies()).get(toolName)?.approver;
    if (typeof approver !== "function") return operator; // a deploy has removed it
    return (await within(APPROVER_LIMIT_MS, () => approver(structuredClone({ auth, operator, input })))) === true;
  } catch (error) {
    report(`the approver of ${toolName} failed, so the answer was refused`, error);
    return false;
  }
}
