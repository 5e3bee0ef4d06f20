import type { Json } from "./json.ts";

/** Gives a copy without what must not be recorded. `field` is the name under which the value is held. */
type Redactor = <Value extends Json>(value: Value, field: string | null) => Value;

/** The engine knows neither the Worker's secrets nor the app's `redact`, so `createApp` sets this. */
export const redaction: { apply: Redactor } = { apply: (value) => value };

/** The start of a text. A long one is redacted first, since half of a secret no longer looks like one. */
export function cut(text: string, length: number, field: string | null = "message"): string {
  return text.length > length ? redaction.apply(text, field).slice(0, length) : text;
}
