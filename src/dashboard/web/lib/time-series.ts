import type { QueryResult } from "../api/types.ts";
import { dateTime } from "./format.ts";

export type Rows = QueryResult["data"];

export const HOUR = 3_600_000;
export const DAY = 24 * HOUR;

export const TIME_ZONE = Intl.DateTimeFormat().resolvedOptions().timeZone;

export const figure = (value: unknown) => (typeof value === "number" ? value : null);

/** What the local clock shows, written as if it were UTC. As in a query, buckets of over an hour are cut by that. */
export const wallTime = (time: number) => time - new Date(time).getTimezoneOffset() * 60_000;
const fromWallTime = (wall: number) => Date.parse(new Date(wall).toISOString().slice(0, -1));

export function startOfBucket(time: number, bucketMs: number): number {
  const into = wallTime(time) % bucketMs;
  return bucketMs > HOUR ? fromWallTime(wallTime(time) - into) : time - into;
}

/** The start of each bucket from `from` to `to`, since a query leaves out those in which nothing happened. */
export function bucketsBetween(from: number, to: number, bucketMs: number): number[] {
  const steps = (start: number, end: number) =>
    Array.from({ length: Math.floor((end - start) / bucketMs) + 1 }, (_, index) => start + index * bucketMs);
  return bucketMs > HOUR ? steps(wallTime(from), wallTime(to)).map(fromWallTime) : steps(from, to);
}

export function bucketLabels(times: number[], bucketMs: number): string[] {
  const day = { month: "short", day: "numeric" } as const;
  const clock = { hour: "2-digit", minute: "2-digit", hourCycle: "h23" } as const;
  const overADay = times.length * bucketMs > DAY + bucketMs;
  const options = bucketMs >= DAY ? day : overADay ? { ...day, ...clock } : clock;
  return times.map((time) => dateTime(time, options));
}

export function valuesAt(times: number[], rows: Rows, read: (row: Rows[number]) => unknown): (number | null)[] {
  const byTime = new Map(rows.map((row) => [Date.parse(String(row.time)), figure(read(row))]));
  return times.map((time) => byTime.get(time) ?? null);
}
