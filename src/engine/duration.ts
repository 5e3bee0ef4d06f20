import { scopeStorage } from "./scope-storage.ts";
import { quote, StintError } from "./stint-error.ts";

const UNITS = {
  milliseconds: { ms: 1, spelling: /^(ms|msecs?|milliseconds?)$/ },
  seconds: { ms: 1000, spelling: /^(s|secs?|seconds?)$/ },
  minutes: { ms: 60_000, spelling: /^(m|mins?|minutes?)$/ },
  hours: { ms: 3_600_000, spelling: /^(h|hrs?|hours?)$/ },
  days: { ms: 86_400_000, spelling: /^(d|days?)$/ },
  weeks: { ms: 604_800_000, spelling: /^(w|wks?|weeks?)$/ },
};

/** `"90s"`, `"1h30m"`, `"2 days"` or `{ minutes: 5 }`. */
export type Duration = string | { [Unit in keyof typeof UNITS]?: number };

export const MAX_DURATION_MS = 3650 * UNITS.days.ms;

const TERM = /(\d+(?:\.\d+)?|\.\d+)\s*([a-z]+)[\s,]*/gy;

/** To many, "3M" is three months. Only after hours, as in "1H30M", is it plainly minutes. */
function readsAsMonths(text: string): boolean {
  const units = text.match(/[a-z]+/gi) ?? [];
  const followsHours = (index: number) => UNITS.hours.spelling.test(units[index - 1]?.toLowerCase() ?? "");
  return units.some((unit, index) => /^(mos?|months?)$/i.test(unit) || (unit === "M" && !followsHours(index)));
}

export function toMilliseconds(duration: Duration): number {
  // Stint 0.1 read "3M" as minutes, and a run that it began may have one in its payload or its journal.
  if (
    typeof duration === "string" &&
    readsAsMonths(duration) &&
    !scopeStorage.getStore()?.caller.path?.beganInFirstFormat
  ) {
    const message = `${quote(duration)} is not a duration: it reads as months, which differ in length. Give days, such as "90d", or minutes with a small m, such as "1h30m".`;
    throw new StintError("invalid_duration", message);
  }
  const terms = typeof duration === "string" ? readTerms(duration) : Object.entries(duration ?? {});
  let total = terms.length > 0 ? 0 : Number.NaN;
  for (const [spelling, amount = 0] of terms) {
    const unit = Object.values(UNITS).find((candidate) => candidate.spelling.test(spelling));
    total += unit && typeof amount === "number" && amount >= 0 ? amount * unit.ms : Number.NaN;
  }
  if (total <= MAX_DURATION_MS) return Math.round(total);

  const shown = typeof duration === "string" ? quote(duration) : JSON.stringify(duration);
  throw new StintError(
    "invalid_duration",
    Number.isNaN(total)
      ? `${shown} is not a duration. Give a positive amount and a unit (ms, s, m, h, d or w), such as "90s", "1h30m" or { minutes: 5 }.`
      : `${shown} is longer than the limit of 3650 days. Use a shorter duration.`,
  );
}

/** No terms unless all of the text is understood: "1h 30" must not quietly mean one hour. */
function readTerms(text: string): [unit: string, amount: number][] {
  const clean = text.trim().toLowerCase();
  const matches = [...clean.matchAll(TERM)];
  if (matches.map(([term]) => term).join("") !== clean) return [];
  return matches.map(([, amount, unit = ""]) => [unit, Number(amount)]);
}
