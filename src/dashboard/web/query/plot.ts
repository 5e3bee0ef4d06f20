import type { QueryResult } from "../api/types.ts";
import { count, dollars, duration, percent } from "../lib/format.ts";
import { bucketLabels, bucketsBetween, DAY, figure, HOUR, valuesAt, wallTime } from "../lib/time-series.ts";
import { type ChartProps, MAX_SERIES } from "../ui/chart.tsx";

const MAX_BARS = 30;
const MAX_BUCKETS = 2000;

const isAggregate = (column: string) => column === "count" || column.includes("(");

export function formatOf(column: string): (value: number) => string {
  if (/^(count|distinct)\b/.test(column)) return count;
  if (/cost\)?$/i.test(column)) return dollars;
  if (/Ms\)?$/.test(column)) return duration;
  return /^(mean|avg)\((failed|value)\)$/.test(column) ? percent : count;
}

/** A chart of the first total, and of any in the same unit. None for a list of rows, or for a single figure. */
export function plot({ columns, data }: QueryResult): ChartProps | undefined {
  const first = columns.find(isAggregate);
  if (!first || data.length === 0) return undefined;
  const format = formatOf(first);
  const groups = columns.filter((column) => !isAggregate(column) && column !== "time");
  const nameOf = (row: (typeof data)[number]) => groups.map((group) => row[group] ?? "none").join(" · ");

  if (columns[0] !== "time") {
    if (groups.length === 0) return undefined;
    const rows = data.slice(0, MAX_BARS);
    const series = [{ name: first, values: rows.map((row) => figure(row[first])) }];
    const label = `${first} by ${groups.join(" and ")}${data.length > MAX_BARS ? `, the first ${MAX_BARS}` : ""}`;
    return { label, type: "bar", format, labels: rows.map(nameOf), series };
  }

  const found = [...new Set(data.map(({ time }) => Date.parse(String(time))))].sort((a, b) => a - b);
  const [from = 0, to = 0] = [found[0], found.at(-1)];
  const stepOf = (times: number[]) => times.reduce((size, time) => greatestDivisor(size, time - Number(times[0])), 0);
  const onTheClock = stepOf(found.map(wallTime));
  const step = (onTheClock > HOUR ? onTheClock : Math.min(stepOf(found), HOUR)) || DAY - 1;
  const times = (to - from) / step > MAX_BUCKETS ? found : bucketsBetween(from, to, step);
  const size = (rows: typeof data) => rows.reduce((sum, row) => sum + Number(row[first]), 0);
  const all =
    groups.length > 0
      ? [...Map.groupBy(data, nameOf)]
          .sort(([, a], [, b]) => size(b) - size(a))
          .map(([name, rows]) => ({ name, rows, column: first }))
      : columns
          .filter((column) => isAggregate(column) && formatOf(column) === format)
          .map((column) => ({ name: column, rows: data, column }));
  const addsUp = /^(count|sum)\b/.test(first) && (groups.length > 0 || all.length === 1);
  return {
    label: `${groups.length > 0 ? first : "Totals"} over time${all.length > MAX_SERIES ? `, the largest ${MAX_SERIES}` : ""}`,
    type: addsUp ? "bar" : "line",
    format,
    labels: bucketLabels(times, step),
    series: all
      .slice(0, MAX_SERIES)
      .map(({ name, rows, column }) => ({ name, values: valuesAt(times, rows, (row) => row[column]) })),
  };
}

function greatestDivisor(a: number, b: number): number {
  return b === 0 ? a : greatestDivisor(b, a % b);
}
