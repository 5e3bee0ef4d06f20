import { iso } from "../platform/clock.ts";
import { findRun } from "../tasks/control.ts";
import { traceContextOf } from "../tasks/state.ts";
import { catalog } from "./catalog.ts";
import { readCosts } from "./costs.ts";
import { type Ending, reportOf } from "./report.ts";
import type { EvalResource } from "./resources.ts";

/** Copies the costs into the report, which outlasts the traces. With no `path`, they are not known. */
export async function conclude(id: string, ending: Ending, path: string | undefined): Promise<EvalResource> {
  const costs = path === undefined ? null : await readCosts(path).catch(() => null);
  // First, so that whoever sees it complete can take it as the latest baseline.
  await catalog.setStatus(id, ending.status);
  return reportOf(id).conclude(ending, costs);
}

/** A run that fails or is cancelled cannot tell its report, so whoever reads the report does. */
export async function readEval(id: string): Promise<EvalResource> {
  const report = await reportOf(id).read();
  if (report.status === "completed") return report;
  const run = (await findRun(id))?.run;
  if (!run) {
    return report.status === "running"
      ? { ...report, status: "failed", error: "Its run was deleted, or never started." }
      : report;
  }
  if (run.phase.is !== "done") return { ...report, status: "running", error: null, finishedAt: null, cost: null };
  if (run.phase.status === "COMPLETED") return reportOf(id).read();

  const finishedAt = iso(run.finishedAt);
  if (report.finishedAt === finishedAt) return report;
  const canceled = run.phase.status === "CANCELED";
  const ending = {
    status: canceled ? "canceled" : "failed",
    error: canceled ? null : (run.error?.message ?? null),
    finishedAt,
  } as const;
  return conclude(id, ending, traceContextOf(run).path);
}
