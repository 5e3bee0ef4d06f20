import { Buffer } from "node:buffer";

export type Json = null | boolean | number | string | Json[] | { [key: string]: Json };

/** Gives a copy without what must not be recorded. `field` is the name under which the value is held. */
type Redactor = <Value extends Json>(value: Value, field: string | null) => Value;

/** The engine knows neither the Worker's secrets nor the app's `redact`, so `createApp` sets this. */
export const redaction: { apply: Redactor } = { apply: (value) => value };

/** The start of a text. A long one is redacted first, since half of a secret no longer looks like one. */
export function cut(text: string, length: number, field: string | null = "message"): string {
  return text.length > length ? redaction.apply(text, field).slice(0, length) : text;
}

const MAX_DEPTH = 128;
const PREVIEW_CHARACTERS = 16_000;
const CUT = "…[cut]";

/**
 * A value as it travels over HTTP and to a model: dates as ISO strings, BigInt as a decimal string, Map and Set as
 * arrays, bytes as base64. Past about `budget` characters the rest is cut and marked, without being visited. A text
 * is redacted before it is cut, as the field that holds it: `rootField`, or one of its own.
 */
export function toJson(root: unknown, budget = Number.POSITIVE_INFINITY, rootField: string | null = null): Json {
  const ancestors = new Set<object>();
  let left = budget;

  function text(given: string, field: string | null): string {
    const value = given.length > left ? redaction.apply(given, field) : given;
    const kept = value.length > left ? value.slice(0, Math.max(left, 0)) + CUT : value;
    left -= kept.length;
    return kept;
  }

  function visit(value: unknown, field: string | null): Json {
    left -= 8;
    if (typeof value === "string" || typeof value === "bigint") return text(String(value), field);
    if (typeof value === "number") return Number.isFinite(value) ? value : null;
    if (typeof value === "boolean") return value;
    if (typeof value !== "object" || value === null) return null;
    if (ancestors.has(value)) return "[circular]";
    if (ancestors.size >= MAX_DEPTH) return CUT;

    ancestors.add(value);
    const json = visitObject(value, field);
    ancestors.delete(value);
    return json;
  }

  function visitObject(value: object, field: string | null): Json {
    if (value instanceof ArrayBuffer) return visit(new Uint8Array(value), field);
    if (ArrayBuffer.isView(value)) {
      const length = Math.min(value.byteLength, Math.max(left, 0) + 1);
      return text(Buffer.from(value.buffer, value.byteOffset, length).toString("base64"), field);
    }
    if (value instanceof Error) return visit({ name: value.name, message: value.message }, field);
    if ("toJSON" in value && typeof value.toJSON === "function") return visit(value.toJSON(), field);

    if (Array.isArray(value) || value instanceof Map || value instanceof Set) {
      const items: Json[] = [];
      for (const item of value) {
        if (left <= 0) return [...items, CUT];
        items.push(visit(item, field));
      }
      return items;
    }

    const fields: [string, Json][] = [];
    for (const [name, item] of Object.entries(value)) {
      if (left <= 0) return Object.fromEntries([...fields, [CUT, null]]);
      if (item !== undefined && typeof item !== "function") fields.push([text(name, null), visit(item, name)]);
    }
    return Object.fromEntries(fields);
  }

  return visit(root, rootField);
}

/** A bounded copy of a value, for a trace. Tracing must not fail the work, even through a getter that throws. */
export function preview(value: unknown, field: string | null = null, budget = PREVIEW_CHARACTERS): Json {
  try {
    return value instanceof Error ? previewError(value) : toJson(value, budget, field);
  } catch {
    return "[unreadable]";
  }
}

/** A bounded copy of everything that an error holds, for a trace. */
export function previewError(error: Error, depth = 0): Json {
  const toJSON = () => {
    const cause = error.cause instanceof Error && depth < 4 ? previewError(error.cause, depth + 1) : error.cause;
    const { name, message, stack } = error;
    // The AI SDK's errors carry the whole prompt, which would use up the budget ahead of the provider's answer.
    return Object.assign({ name, message }, error, { cause, stack, toJSON: undefined, requestBodyValues: undefined });
  };
  return preview({ toJSON });
}
