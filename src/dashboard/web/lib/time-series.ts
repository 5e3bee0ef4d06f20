import type { QueryResult } from "../api/types.ts";
import { dateTime } from "./format.ts";

export type Rows = QueryResult["data"];

export const HOUR = 3_600_000;
export const DAY = 24 * HOUR;

export const figure = (value: unknown) => (typeof value === "number" ? value : null);

/** The start of each bucket from `from` to `to`, since a query leaves out those in which nothing happened. */
export function bucketsBetween(from: number, to: number, bucketMs: number): number[] {
  return Array.from({ length: Math.floor((to - from) / bucketMs) + 1 }, (_, index) => from + index * bucketMs);
}

export function bucketLabels(times: number[], bucketMs: number): string[] {
  const day = { month: "short", day: "numeric" } as const;
  const clock = { hour: "2-digit", minute: "2-digit", hourCycle: "h23" } as const;
  const overADay = times.length * bucketMs > DAY + bucketMs;
  // Days are cut at midnight in UTC, so they are named in it too.
  const options = bucketMs >= DAY ? { ...day, timeZone: "UTC" } : overADay ? { ...day, ...clock } : clock;
  return times.map((time) => dateTime(time, options));
}

export function valuesAt(times: number[], rows: Rows, read: (row: Rows[number]) => unknown): (number | null)[] {
  const byTime = new Map(rows.map((row) => [Date.parse(String(row.time)), figure(read(row))]));
  return times.map((time) => byTime.get(time) ?? null);
}
