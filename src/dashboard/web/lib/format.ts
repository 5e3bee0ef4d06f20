import type { Spend } from "../api/types.ts";

type Figure = number | null | undefined;

export const NONE = "–";

const format = (options: Intl.NumberFormatOptions) => {
  const formatter = new Intl.NumberFormat("en-US", options);
  return (value: Figure) => (value == null ? NONE : formatter.format(value));
};

export const count = format({ maximumFractionDigits: 2 });
export const compact = format({ notation: "compact", maximumFractionDigits: 1 });
export const percent = format({ style: "percent", maximumFractionDigits: 1 });
export const points = format({ style: "percent", maximumFractionDigits: 1, signDisplay: "exceptZero" });

const cents = format({ style: "currency", currency: "USD" });
const fraction = format({ style: "currency", currency: "USD", maximumSignificantDigits: 2 });

/** One model call often costs less than a cent. */
export function dollars(value: Figure): string {
  return value && value < 0.1 ? fraction(value) : cents(value);
}

export function spent({ cost, inputTokens, outputTokens }: Spend): string {
  return `${cost === null ? "No price" : dollars(cost)} · ${compact(inputTokens + outputTokens)} tokens`;
}

export function plural(number: number, noun: string): string {
  return `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
}

const UNITS = [
  ["d", 86_400_000],
  ["h", 3_600_000],
  ["m", 60_000],
  ["s", 1000],
] as const;

export function duration(ms: Figure): string {
  if (ms == null) return NONE;
  if (ms < 1000) return `${Math.max(Math.round(ms), 0)}ms`;
  if (ms < 59_950) return `${Number((ms / 1000).toFixed(1))}s`;
  const whole = Math.round(ms / 1000) * 1000;
  const index = UNITS.findIndex(([, size]) => whole >= size);
  const [[unit, size], [next, nextSize]] = UNITS.slice(index) as [[string, number], [string, number]];
  const rest = Math.floor((whole % size) / nextSize);
  return `${Math.floor(whole / size)}${unit}${rest > 0 ? ` ${rest}${next}` : ""}`;
}

/** With nothing rounded away, for a field that will be saved again. */
export function exactDuration(ms: number): string {
  const [unit, size] = UNITS.find(([, size]) => ms % size === 0) ?? ["ms", 1];
  return `${ms / size}${unit}`;
}

export function elapsed(from: string | null, to: string | null): string {
  return from ? duration((to ? Date.parse(to) : Date.now()) - Date.parse(from)) : NONE;
}

export function relative(time: number, now: number): string {
  const distance = Math.abs(now - time);
  if (distance < 10_000) return "just now";
  const [unit, size] = UNITS.find(([, size]) => distance >= size) ?? UNITS[3];
  return time < now ? `${Math.floor(distance / size)}${unit} ago` : `in ${Math.round(distance / size)}${unit}`;
}

export function dateTime(time: string | number, options?: Intl.DateTimeFormatOptions): string {
  return new Date(time).toLocaleString(undefined, options ?? { dateStyle: "medium", timeStyle: "long" });
}

/** To the second, or with `fractionalSecondDigits` beyond it. */
export function moment(time: string, fractionalSecondDigits?: 3): string {
  const clock = { hour: "2-digit", minute: "2-digit", second: "2-digit", hourCycle: "h23" } as const;
  return dateTime(time, { month: "short", day: "numeric", ...clock, fractionalSecondDigits });
}

/** "PENDING_VERSION" as "Pending version". */
export function sentence(name: string): string {
  const words = name.toLowerCase().replaceAll(/[_-]/g, " ");
  return words.charAt(0).toUpperCase() + words.slice(1);
}

/** Enough of a random id to tell it from its neighbours. */
export function shortId(id: string): string {
  return id.replace(/^([a-z]+_[0-9a-f]{8})[0-9a-f]{16,}$/, "$1");
}

const UNSEEN = /[\u00ad\u061c\u200b\u200e\u200f\u202a-\u202e\u2060-\u2069\ufeff\u{e0000}-\u{e007f}]/gu;

/** Spells out the characters that hide text or reverse it, so that a value reads as what it is. */
export function visible(text: string): string {
  return text.replace(UNSEEN, (character) => `\\u{${character.codePointAt(0)?.toString(16)}}`);
}
