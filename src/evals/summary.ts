import type { EvalResource } from "./resources.ts";
import { differenceIn, estimateDifference, estimateScore, mean, percentile, type Scores } from "./statistics.ts";

export interface Figures {
  failed: boolean;
  durationMs: number | null;
  scores: Scores;
}

/** A case, without its content. */
export interface CaseSummary {
  position: number;
  id: string;
  trials: Figures[];
  means: Scores;
  baseline: Scores | null;
}

export type Summary = Pick<EvalResource, "progress" | "scores" | "latency">;

export function summarize(
  cases: CaseSummary[],
  plan: { scorers: string[]; trials: number; baseline: string | null },
): Summary {
  const trials = cases.flatMap(({ trials }) => trials);
  const durations = trials.flatMap(({ failed, durationMs }) => (failed ? [] : (durationMs ?? [])));
  return {
    progress: {
      total: cases.length * plan.trials,
      done: trials.length,
      failed: trials.filter(({ failed }) => failed).length,
    },
    scores: plan.scorers.map((scorer) => ({
      scorer,
      ...estimateScore(cases.flatMap(({ means }) => means[scorer] ?? [])),
      errors: trials.filter(({ scores }) => scores[scorer] === null).length,
      difference: plan.baseline
        ? estimateDifference(cases.flatMap(({ means, baseline }) => differenceIn(scorer, means, baseline)))
        : null,
    })),
    latency: { meanMs: mean(durations), p50Ms: percentile(durations, 50), p95Ms: percentile(durations, 95) },
  };
}
