/** By scorer. Null where it gave an error. */
export type Scores = Record<string, number | null>;

export const CHANGES = ["better", "worse", "mixed", "same", "new"] as const;

const Z_95 = 1.96;
/** Means of the same scores can differ in their last bits. */
const EPSILON = 1e-9;

export function mean(values: number[]): number | null {
  return values.length === 0 ? null : values.reduce((sum, value) => sum + value, 0) / values.length;
}

/** The nearest rank, so it is always a value that occurred. */
export function percentile(values: number[], percent: number): number | null {
  return values.toSorted((a, b) => a - b)[Math.ceil((values.length * percent) / 100) - 1] ?? null;
}

/** A case's mean for each scorer, over the trials that gave it a score. */
export function meansOf(trials: Scores[], scorers: string[]): Scores {
  return Object.fromEntries(scorers.map((name) => [name, mean(trials.flatMap((scores) => scores[name] ?? []))]));
}

/**
 * A mean with its 95% interval. Made-up values at each extreme are counted in, or five passes out of five would claim
 * certainty. For passes and fails, two at each end is the Agresti-Coull interval.
 */
function estimate(values: number[], madeUp: number[]) {
  const observed = mean(values);
  if (observed === null) return { mean: null, low: null, high: null, cases: 0 };
  const all = [...values, ...madeUp];
  const centre = Number(mean(all));
  const margin = Z_95 * Math.sqrt(Number(mean(all.map((value) => (value - centre) ** 2))) / all.length);
  return {
    mean: observed,
    low: Math.max(Math.min(centre - margin, observed), Math.min(...madeUp)),
    high: Math.min(Math.max(centre + margin, observed), 1),
    cases: values.length,
  };
}

/** Takes one value for each case, since the trials of one case are not independent. */
export function estimateScore(caseMeans: number[]) {
  return estimate(caseMeans, [0, 0, 1, 1]);
}

/** Takes each case's difference from the baseline. For passes and fails, this is the Bonett-Price interval. */
export function estimateDifference(differences: number[]) {
  const better = differences.filter((difference) => difference > EPSILON).length;
  const worse = differences.filter((difference) => difference < -EPSILON).length;
  return { ...estimate(differences, [-1, 1]), better, worse };
}

/** None, unless both have a score. */
export function differenceIn(name: string, now: Scores, before: Scores | null): number[] {
  const [a, b] = [now[name], before?.[name]];
  return typeof a === "number" && typeof b === "number" ? [a - b] : [];
}

/** Null if there is nothing to compare. */
export function changeOf(now: Scores, before: Scores | null): (typeof CHANGES)[number] | null {
  if (!before) return "new";
  const { better, worse, cases } = estimateDifference(
    Object.keys(now).flatMap((name) => differenceIn(name, now, before)),
  );
  if (cases === 0) return null;
  return better && worse ? "mixed" : better ? "better" : worse ? "worse" : "same";
}
