import { digest } from "../engine/ids.ts";
import type { WorkContext } from "../engine/scope.ts";
import type { Watcher } from "../platform/context.ts";
import type { Incident } from "../traces/incidents.ts";

export const HOLDERS = ["tenant", "subject", "run"] as const;
export type Holder = (typeof HOLDERS)[number];

/** Amounts are whole billionths of a dollar, so that sums are exact. */
export const toAmount = (usd: number): number => Math.round(usd * 1e9);
export const toUsd = (amount: number): number => amount / 1e9;

/** The attempt at a step that makes a call. */
export interface Attempt extends Watcher {
  number: number;
}

/** What one request to a model asks of its budgets. */
export interface Claim {
  id: string;
  /** Its worst case. Null if its model has no price. */
  amount: number | null;
  /** What it is charged to. A subject's name is not stored. */
  scopes: Partial<Record<Holder, string>>;
  attempt?: Attempt;
  /** Wake its step when the budget changes, if that is spent. */
  sleeps: boolean;
  /** For alerts. */
  site: Pick<Incident, "task" | "agent" | "runId" | "chatId" | "turnId" | "tags" | "whose">;
}

/** Whether it comes from a later attempt at the same step. */
export function supersedes({ attempt: later }: Claim, { attempt: earlier }: Claim): boolean {
  if (!later || !earlier) return false;
  return later.journalId === earlier.journalId && later.key === earlier.key && later.number > earlier.number;
}

export interface Refusal {
  /** "crowded": it would fit, but for the reservations of calls in progress. */
  is: "spent" | "crowded" | "unpriced";
  holder: Holder;
  resetsAt: number | null;
}

export type Verdict = Refusal | { is: "reserved"; capped: boolean };

export const subjectScope = (subject: string): string => `subject/${digest(subject)}`;

/** The object that has all of this work's budgets: its tenant's, or else its subject's, or else its run's. */
export function accountName({ tenant, subject }: Partial<WorkContext["auth"]>, traceId = ""): string {
  if (tenant !== undefined) return `budgets/tenant/${digest(tenant)}`;
  return `budgets/${typeof subject === "string" ? subjectScope(subject) : `run/${traceId}`}`;
}
