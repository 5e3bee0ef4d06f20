import * as z from "zod";
import { toMilliseconds } from "../engine/duration.ts";
import { quote, StintError } from "../engine/stint-error.ts";
import { clock } from "../platform/clock.ts";
import type { Zone } from "./zone.ts";

export const moment = z
  .string()
  .max(100)
  .describe('A time such as "2027-01-31T09:00:00Z", a date, or how long ago, such as "24h"');

const isoTime = z.lazy(() => z.union([z.iso.date(), z.iso.datetime({ offset: true })]));

/** With no offset, a time is in `zone`, or else in UTC. */
export function readMoment(name: string, given: string, zone?: Zone): number {
  // An unescaped plus in a URL arrives as a space.
  const text = given
    .trim()
    .toUpperCase()
    .replace(/^(\d{4})[/.](\d\d)[/.]/, "$1-$2-")
    .replace(/^(.{10}) +(?=\d\d:)/, "$1T")
    .replace(/(T[\d:.]+) (?=\d\d:)/, "$1+");
  const time = text.replace(/(T\d\d:\d\d)(?![:\d])/, "$1:00").replace(/(T[\d:.]+)( ?UTC)?$/, "$1Z");
  const local = zone && !/(Z|UTC|[+-]\d\d:\d\d)$/.test(text);
  if (isoTime.safeParse(time).success) return local ? zone.fromWall(Date.parse(time)) : Date.parse(time);
  if (text === "NOW") return clock.now();
  try {
    return clock.now() - toMilliseconds(given.trim().replace(/^-|\s+ago$/gi, ""));
  } catch {
    const message = `${name} is ${quote(given)}. Give a time such as "2027-01-31T09:00:00Z", a date with its year first, or how long ago, such as "30m", "24h" or "90d".`;
    throw new StintError("invalid_request", message);
  }
}

export interface Window {
  since: number;
  /** Exclusive. */
  until: number;
}

export function readWindow(given: { since?: string; until?: string }, defaultMs: number, zone?: Zone): Window {
  const until = given.until === undefined ? undefined : readMoment("until", given.until, zone);
  const since = given.since === undefined ? (until ?? clock.now()) - defaultMs : readMoment("since", given.since, zone);
  if (until !== undefined && until <= since)
    throw new StintError("invalid_request", "until is not after since. Swap them, or widen the range.");
  return { since, until: until ?? Number.MAX_SAFE_INTEGER };
}
