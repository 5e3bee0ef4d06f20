import type { InferToolInput, ToolSet } from "ai";
import { type Duration, toMilliseconds } from "../engine/duration.ts";
import { DEFAULT_RETRY } from "../engine/retry.ts";
import { type StepOptions, stepPolicy } from "../engine/step.ts";
import { quote, StintError } from "../engine/stint-error.ts";
import type { Auth } from "../platform/context.ts";
import { checkOptions } from "../platform/input.ts";

declare module "ai" {
  interface ToolExecutionOptions<CONTEXT> {
    /** Under Stint: the same for every attempt at this call. Pass it to services that accept one. */
    idempotencyKey?: string;
    /** Under Stint: whoever sent the message or triggered the run. Never the approver. */
    auth?: Auth;
  }
}

/** Decides whether someone may answer an approval. `operator` is true for the approver role and above. */
export type ApproverFunction<Input = unknown> = (request: {
  auth: Auth;
  operator: boolean;
  role: "viewer" | "approver" | "operator" | "admin" | null;
  input: Input;
}) => boolean | Promise<boolean>;

export interface ToolPolicy<Input = unknown> {
  /** Who may answer its approvals: whoever may write to the chat or run (the default), only an operator, or a function. */
  approver?: "participant" | "operator" | ApproverFunction<Input>;
  /** An approval that is unanswered for this long expires, and the tool does not run. By default it never does. */
  approvalTimeout?: Duration;
  /** For each attempt. Default 5 minutes in a chat, and 15 elsewhere. A task's or an agent's tool has no default. */
  timeout?: Duration;
  /** Without this, a tool gets one attempt. */
  retry?: StepOptions["retry"];
  /** After a crash or deploy cut the tool off. Defaults to "fail" if a person approved it, else "retry". */
  onInterrupt?: StepOptions["onInterrupt"];
}

export type ToolPolicies<Tools extends ToolSet = ToolSet> = {
  [Name in keyof Tools]?: ToolPolicy<InferToolInput<Tools[Name]>>;
};

/** The approval that the server holds for a call, which alone lets it run. */
export interface Grant {
  approvalId: string;
  toolCallId: string;
  toolName: string;
  input: unknown;
}

declare module "../engine/scope.ts" {
  interface WorkContext {
    /** In a chat's turn: the approvals that this response carries out. */
    grants?: Grant[];
  }
}

const FIELDS = ["approver", "approvalTimeout", "retry", "timeout", "onInterrupt"];

/** A misspelt policy would leave a tool open to the wrong approver, so every one is checked before the model runs. */
export function readPolicies(policies: ToolPolicies = {}, tools: ToolSet = {}): Map<string, ToolPolicy> {
  const checked = new Map<string, ToolPolicy>();
  for (const [name, policy = {}] of Object.entries(policies) as [string, ToolPolicy][]) {
    const refuse = (problem: string) =>
      new StintError("invalid_definition", `toolPolicy for ${quote(name)}: ${problem}`);
    if (!Object.hasOwn(tools, name)) {
      throw refuse(`there is no such tool. The tools are: ${Object.keys(tools).join(", ") || "none"}.`);
    }
    checkOptions(`toolPolicy for ${quote(name)}`, policy, FIELDS);
    approverKind(policy.approver);
    if (policy.approvalTimeout !== undefined) toMilliseconds(policy.approvalTimeout);
    toolStepPolicy(policy);
    checked.set(name, policy);
  }
  return checked;
}

export function approverKind(
  approver: ToolPolicy["approver"] = "participant",
): "participant" | "operator" | "function" {
  if (typeof approver === "function") return "function";
  if (approver === "participant" || approver === "operator") return approver;
  throw new StintError(
    "invalid_definition",
    `approver is ${quote(String(approver))}. Use "participant", "operator" or a function.`,
  );
}

export function toolStepPolicy({ retry, timeout, onInterrupt }: ToolPolicy = {}, approved = false) {
  return stepPolicy(
    { retry: retry ?? { maxAttempts: 1 }, timeout, onInterrupt: onInterrupt ?? (approved ? "fail" : "retry") },
    DEFAULT_RETRY,
  );
}
