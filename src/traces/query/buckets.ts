import { type SQL, sql } from "drizzle-orm";
import { clock } from "../../platform/clock.ts";
import type { Window } from "../window.ts";
import type { Zone } from "../zone.ts";
import type { Plan } from "./request.ts";

const HOUR_MS = 3_600_000;
const WEEK_MS = 168 * HOUR_MS;
const FIRST_MONDAY = 96 * HOUR_MS;
/** Before this long ago, a zone's offset is taken to have been fixed. */
const CHANGES_KNOWN_MS = 520 * WEEK_MS;

const literal = (value: number) => sql.raw(`(${value})`);

/** The start of a row's bucket, and how to turn that value into a time. */
export function bucketOf({ source: { time }, window, zone }: Plan, bucketMs: number) {
  const wall = zone ? sql`(${time} + ${offsetOf(time, zone, window)})` : time;
  const into = sql`(${wall} - ${literal(bucketMs % WEEK_MS === 0 ? FIRST_MONDAY : 0)}) % ${literal(bucketMs)}`;
  // A day stays one bucket when the clocks change in it, but the hour that comes twice is two.
  return zone && bucketMs > HOUR_MS
    ? { value: sql`${wall} - ${into}`, toTime: (value: number) => zone.fromWall(value) }
    : { value: sql`${time} - ${into}`, toTime: (value: number) => value };
}

/** SQLite knows no time zones, so it is told each offset in the window. */
export function offsetOf(time: SQL, zone: Zone, { since, until }: Window): SQL {
  const to = Math.min(until, clock.now());
  const from = Math.max(since, to - CHANGES_KNOWN_MS);
  const cases = zone
    .changes(from, to)
    .reverse()
    .map((at) => sql`WHEN ${time} >= ${literal(at)} THEN ${literal(zone.offsetAt(at))}`);
  const first = literal(zone.offsetAt(from));
  return cases.length > 0 ? sql`CASE ${sql.join(cases, sql` `)} ELSE ${first} END` : first;
}
