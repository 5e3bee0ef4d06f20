import { Zone } from "../traces/zone.ts";

export const PERIODS = ["day", "week", "month"] as const;
export type Period = (typeof PERIODS)[number];

/** `to` is when the next one begins. */
export interface Span {
  from: number;
  to: number;
}

export function isTimeZone(name: string): boolean {
  try {
    return Boolean(new Zone(name));
  } catch {
    return false;
  }
}

/** Working one out takes longer than all the rest of a reservation. */
const latest = new Map<string, Span>();

/** The day, week or month that has this time in it. */
export function periodAt({ per, timeZone = "UTC" }: { per: Period; timeZone?: string }, time: number): Span {
  const key = `${per} ${timeZone}`;
  const known = latest.get(key);
  if (known && known.from <= time && time < known.to) return known;

  const zone = new Zone(timeZone);
  const wall = new Date(time + zone.offsetAt(time));
  const [year, month, date] = [wall.getUTCFullYear(), wall.getUTCMonth(), wall.getUTCDate()];
  const monday = date - ((wall.getUTCDay() + 6) % 7);
  const start = (ahead: number) =>
    per === "month"
      ? Date.UTC(year, month + ahead)
      : Date.UTC(year, month, per === "week" ? monday + 7 * ahead : date + ahead);
  const span = { from: zone.fromWall(start(0)), to: zone.fromWall(start(1)) };
  latest.set(key, span);
  return span;
}
