import { Cron } from "croner";
import { asError } from "../engine/errors.ts";
import { quote, StintError } from "../engine/stint-error.ts";

export interface CronSpec {
  /** Five fields: minute, hour, day of month, month, day of week (0 or 7 is Sunday). */
  pattern: string;
  /** An IANA name, such as "Europe/Paris". Default UTC. */
  timezone?: string;
}

/** Checks a cron, and returns it in one spelling. */
export function readCron(cron: string | CronSpec): Required<CronSpec> {
  const given = typeof cron === "string" ? { pattern: cron } : cron;
  const pattern = String(given?.pattern).trim().replace(/\s+/g, " ");
  const spec = { pattern, timezone: readTimezone(given?.timezone ?? "UTC") };
  let problem = "it names no time that exists";
  try {
    // croner would take a date for a job that runs once.
    if (!pattern.includes(":") && nextTime(spec, Date.now()) !== null) return spec;
  } catch (error) {
    problem = asError(error)
      .message.replace(/^CronPattern: /, "")
      .replace(/\.$/, "");
  }
  throw new StintError(
    "invalid_cron",
    `${quote(pattern)} is not a valid cron: ${problem}. Give five fields (minute, hour, day of month, month, day of week), such as "0 9 * * 1-5".`,
  );
}

function readTimezone(name: string): string {
  try {
    const given = name.trim().replaceAll(" ", "_");
    const { timeZone } = new Intl.DateTimeFormat("en", { timeZone: given }).resolvedOptions();
    // Only its letter case is corrected: the runtime would also turn Asia/Kolkata into its old name.
    return timeZone.toLowerCase() === given.toLowerCase() ? timeZone : given;
  } catch {
    const message = `${quote(String(name))} is not a time zone. Use an IANA name, such as "Europe/Paris" or "UTC".`;
    throw new StintError("invalid_cron", message);
  }
}

/**
 * Across a change of the clocks, a fixed time fires once: after the gap if it was skipped, and the first time if it
 * comes twice. A pattern with a wildcard or a step in its minutes or hours follows real time.
 */
function compile({ pattern, timezone }: Required<CronSpec>): Cron {
  return new Cron(pattern, { timezone, mode: "5-part", fixedTimeRule: "no-wildcard" });
}

/** The first time strictly after `time`. */
export function nextTime(spec: Required<CronSpec>, time: number): number | null {
  return compile(spec).nextRun(new Date(time))?.getTime() ?? null;
}

export function nextTimes(spec: Required<CronSpec>, time: number, count: number): number[] {
  return compile(spec)
    .nextRuns(count, new Date(time))
    .map((date) => date.getTime());
}

/** The last time at or before `time`. */
export function latestTime(spec: Required<CronSpec>, time: number): number | undefined {
  const nextSecond = (Math.floor(time / 1000) + 1) * 1000;
  return compile(spec).previousRuns(1, new Date(nextSecond))[0]?.getTime();
}
