import type { Query } from "../api/types.ts";
import { TIME_ZONE } from "../lib/time-series.ts";

export const PARTS = ["from", "select", "where", "groupBy", "bucket", "since", "orderBy", "limit"] as const;

/** A query as the address and the form hold it: all text. */
export type Draft = Partial<Record<(typeof PARTS)[number], string>>;

export const EXAMPLES: Record<string, Draft> = {
  "Spend by model": { from: "modelCalls", select: "sum(cost)", groupBy: "model", bucket: "1h" },
  "Top spenders": {
    from: "modelCalls",
    select: "sum(cost), count",
    groupBy: "owner",
    orderBy: "-sum(cost)",
    since: "7d",
  },
  "Failure rate by task": {
    from: "runs",
    select: "mean(failed), count",
    where: "evalId is",
    groupBy: "task",
    orderBy: "-mean(failed)",
  },
  "Slowest runs": { from: "runs", select: "id, task, status, durationMs", orderBy: "-durationMs", limit: "50" },
  "Turn latency": { from: "turns", select: "p50(durationMs), p95(durationMs)", bucket: "1h" },
  "Scores by prompt version": {
    from: "scores",
    select: "mean(value), count",
    groupBy: "scorer, promptVersion",
    since: "7d",
  },
};

export const COMPARISONS = [
  ["is", "is"],
  ["not", "is not"],
  ["contains", "contains"],
  ["gt", ">"],
  ["gte", "≥"],
  ["lt", "<"],
  ["lte", "≤"],
] as const;

export type Condition = [field: string, comparison: string, value: string];

/** In the address, each is a line: "status is FAILED". */
export function conditionsIn(where = ""): Condition[] {
  return [...where.matchAll(/^(\S+) (\S+) ?(.*)$/gm)].map((match) => match.slice(1) as Condition);
}

export function toQuery({ from, where, limit, ...rest }: Draft): Query {
  const conditions = Map.groupBy(conditionsIn(where), ([field]) => field);
  const listOf = (text: string) => text.split(",").map((item) => item.trim() || null);
  const entries = [...conditions].map(([field, all]) => {
    const among = (wanted: string) =>
      all.flatMap(([, comparison, value]) => (comparison === wanted ? listOf(value) : []));
    const repeated = COMPARISONS.find(([name]) => name !== "not" && all.filter((one) => one[1] === name).length > 1);
    if (repeated)
      throw new Error(`${field} has "${repeated[1]}" twice. Keep one. After "is", several values take commas.`);
    if (all.every(([, comparison]) => comparison === "is")) return [field, among("is")];
    if (among("is").length > 0) throw new Error(`${field} has "is" beside another comparison. Keep one or the other.`);
    return [
      field,
      Object.fromEntries(all.map(([, name, value]) => [name, name === "not" ? among("not") : value.trim()])),
    ];
  });
  return {
    ...rest,
    timezone: TIME_ZONE,
    from: from as Query["from"],
    where: Object.fromEntries(entries),
    limit: limit ? Number(limit) : undefined,
  };
}
