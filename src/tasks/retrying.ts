import { answersTo } from "../engine/reopen.ts";
import { quote } from "../engine/stint-error.ts";
import { awaitsUndo } from "../engine/undo.ts";
import type { RetryRequest } from "./protocol.ts";
import type { Run } from "./run.ts";
import { isFailure, isInternal, type RunState, statusOf } from "./state.ts";
import { undoRunId } from "./undo-start.ts";

export function isRetryable(state: RunState): boolean {
  const status = statusOf(state);
  return isFailure(status) || status === "CANCELED";
}

/** Whether an earlier retry has already done what this one asks. */
export function isRepeat(state: RunState, { idempotencyKey }: RetryRequest): boolean {
  if (idempotencyKey !== undefined && idempotencyKey === state.retriedWith) return true;
  return state.revivals > 0 && !isRetryable(state) && state.phase.is !== "undoing";
}

/** Why going on from its failure could rest on work that was taken back, if it could. */
export function retryHazard({ state, ledger }: Run): string | undefined {
  // Stint's own tasks go on past a failure, and take nothing back.
  if (state.phase.is !== "done" || isInternal(state.task)) return undefined;
  const snapshot = ledger.snapshot();
  const force = "or retry with { force: true } if that work still stands";

  const stuck = snapshot.entries.find((entry) => awaitsUndo(entry) && entry.state === "succeeded");
  if (stuck)
    return `The undo of ${quote(stuck.name)} did not finish, so its work may be half taken back. Retry ${undoRunId(state)}, which undoes it, ${force}.`;
  const [answer] = answersTo(snapshot, state.phase.culprit);
  return (
    answer &&
    `${quote(answer.name)} completed after the failure, and may have taken earlier work back. Use fork, from the first step that must be done again, ${force}.`
  );
}
