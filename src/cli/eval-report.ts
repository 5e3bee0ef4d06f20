import { InvalidArgumentError, Option } from "commander";
import type { Eval, EvalResult } from "../client/index.ts";
import { stint } from "./connection.ts";
import { Failure } from "./failure.ts";
import { count, dollars, duration, plain, state } from "./format.ts";
import { each } from "./input.ts";
import { hint, paint, stdout } from "./terminal.ts";
import { show, table } from "./views.ts";

/** A mean of exactly the threshold can come out a hair below it. */
const TOLERANCE = 1e-9;

interface Threshold {
  /** Without one, it is for every scorer that has none of its own. */
  scorer: string | undefined;
  least: number;
}

export const thresholdOption = () =>
  new Option("-t, --threshold <score>", "the lowest mean that passes: 0.8, or contains=0.9; may be repeated").argParser(
    each(readThreshold),
  );

function readThreshold(text: string): Threshold {
  const [, scorer, digits, percent] = text.match(/^\s*(?:(.+?)\s*=\s*)?(\d*[.,]?\d+)\s*(%?)\s*$/) ?? [];
  const least = Number(digits?.replace(",", ".")) / (percent ? 100 : 1);
  if (least <= 1) return { scorer, least };
  throw new InvalidArgumentError("Give a score from 0 to 1, such as 0.8, 80% or contains=0.9.");
}

/** A misspelt scorer would otherwise pass for ever. */
export function checkScorers({ scores }: Eval, thresholds: Threshold[]): void {
  const names = scores.map(({ scorer }) => scorer);
  const unknown = thresholds.find(({ scorer }) => scorer !== undefined && !names.includes(scorer));
  if (!unknown) return;
  throw new Failure("usage", `--threshold names "${unknown.scorer}", but the scorers are: ${names.join(", ")}.`);
}

export function judge({ id, status, error, scores, progress }: Eval, thresholds: Threshold[]): void {
  if (status === "running") throw new Failure("unfinished", `${id} is still running.`);
  if (status !== "completed") throw new Failure("failed", `${id} ended as ${status}. ${error ?? ""}`.trim());
  if (progress.failed === progress.total) throw new Failure("failed", "Every trial failed, so nothing was measured.");
  const misses = scores.flatMap(({ scorer, mean, errors }) => {
    const threshold = thresholds.findLast((one) => one.scorer === scorer) ?? thresholds.findLast((one) => !one.scorer);
    if (!threshold) return [];
    // They are not in the mean, which would flatter.
    if (errors > 0 || mean === null) return [`${scorer} could not score ${count(errors, "trial")}`];
    if (mean >= threshold.least - TOLERANCE) return [];
    return [`${scorer} scored ${Math.floor(mean * 1000) / 1000}, below ${threshold.least}`];
  });
  if (misses.length > 0) throw new Failure("failed", `${misses.join("; ")}.`, "below_threshold");
}

export async function printReport(report: Eval, limit: number): Promise<void> {
  const results: EvalResult[] = [];
  for await (const result of stint().evals.results(report.id, { limit: 100 })) results.push(result);
  await show({ ...report, results }, () => {
    const worst = results.toSorted((a, b) => lowest(a) - lowest(b)).slice(0, limit);
    table(worst.map((result) => rowOf(result, report)));
    if (results.length > limit) hint(`These are the worst ${limit} of ${results.length}. Raise --limit to see more.`);
    stdout.line();
    printScores(report);
    if (report.blockedTools.length > 0)
      hint(`These tools did not run: ${report.blockedTools.join(", ")}. Mock each, or list it with --live-tool.`);
  });
}

const score = (value: number | null | undefined) => value?.toFixed(2) ?? "–";
const signed = (value: number | null) => (Number(value) > 0 ? `+${score(value)}` : score(value));
const lowest = ({ scores }: EvalResult) => Math.min(...Object.values(scores).map((value) => value ?? -1));

function rowOf({ case: { id }, scores, change, trials }: EvalResult, report: Eval) {
  const cells = report.scores.map(({ scorer }) => {
    const value = scores[scorer];
    return [scorer, paint(value === 1 ? "green" : value ? "yellow" : "red", score(value))];
  });
  const trouble = trials.flatMap((trial) => [trial, ...trial.scores]).find(({ error }) => error)?.error;
  return {
    CASE: id,
    ...Object.fromEntries(cells),
    ...(report.baseline && { CHANGE: change && state(change) }),
    OUTPUT: trouble ? `error: ${trouble}` : plain(trials[0]?.output),
  };
}

function printScores({ status, scores, baseline, progress, latency, cost, promptsUsed }: Eval): void {
  table(
    scores.map(({ scorer, mean, low, high, errors, difference }) => ({
      SCORER: scorer,
      MEAN: paint("bold", score(mean)),
      "95% INTERVAL": low === null ? null : `${score(low)} to ${score(high)}`,
      ...(baseline && {
        "FROM BASELINE":
          difference && `${signed(difference.mean)} (${signed(difference.low)} to ${signed(difference.high)})`,
      }),
      ...(scores.some((one) => one.errors > 0) && { ERRORS: errors }),
    })),
  );
  const notes = [
    `${progress.done} of ${count(progress.total, "trial")}`,
    progress.failed > 0 && `${progress.failed} failed`,
    latency.p50Ms !== null && `median ${duration(latency.p50Ms)}`,
    cost?.target != null && dollars(cost.target + (cost.scorers ?? 0)),
    ...(promptsUsed ?? []).map(({ id, version }) => `prompt ${id} v${version}`),
  ];
  stdout.line("\n", state(status), `: ${notes.filter(Boolean).join(", ")}`);
}
