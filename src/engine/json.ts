import { Buffer } from "node:buffer";

export type Json = null | boolean | number | string | Json[] | { [key: string]: Json };

const MAX_DEPTH = 128;
const PREVIEW_CHARACTERS = 16_000;
export const CUT = "…[cut]";

/**
 * A value as it travels over HTTP and to a model: dates as ISO strings, BigInt as a decimal string, Map and Set as
 * arrays, bytes as base64. Past about `budget` characters the rest is cut and marked, without being visited.
 */
export function toJson(root: unknown, budget = Number.POSITIVE_INFINITY): Json {
  const ancestors = new Set<object>();
  let left = budget;

  function text(value: string): string {
    const kept = value.length > left ? value.slice(0, Math.max(left, 0)) + CUT : value;
    left -= kept.length;
    return kept;
  }

  function visit(value: unknown): Json {
    left -= 8;
    if (typeof value === "string" || typeof value === "bigint") return text(String(value));
    if (typeof value === "number") return Number.isFinite(value) ? value : null;
    if (typeof value === "boolean") return value;
    if (typeof value !== "object" || value === null) return null;
    if (ancestors.has(value)) return "[circular]";
    if (ancestors.size >= MAX_DEPTH) return CUT;

    ancestors.add(value);
    const json = visitObject(value);
    ancestors.delete(value);
    return json;
  }

  function visitObject(value: object): Json {
    if (value instanceof ArrayBuffer) return visit(new Uint8Array(value));
    if (ArrayBuffer.isView(value)) {
      const length = Math.min(value.byteLength, Math.max(left, 0) + 1);
      return text(Buffer.from(value.buffer, value.byteOffset, length).toString("base64"));
    }
    if (value instanceof Error) return visit({ name: value.name, message: value.message });
    if ("toJSON" in value && typeof value.toJSON === "function") return visit(value.toJSON());

    if (Array.isArray(value) || value instanceof Map || value instanceof Set) {
      const items: Json[] = [];
      for (const item of value) {
        if (left <= 0) return [...items, CUT];
        items.push(visit(item));
      }
      return items;
    }

    const fields: [string, Json][] = [];
    for (const [name, field] of Object.entries(value)) {
      if (left <= 0) return Object.fromEntries([...fields, [CUT, null]]);
      if (field !== undefined && typeof field !== "function") fields.push([text(name), visit(field)]);
    }
    return Object.fromEntries(fields);
  }

  return visit(root);
}

/** A bounded copy of a value, for a trace. Tracing must not fail the work, even through a getter that throws. */
export function preview(value: unknown, budget = PREVIEW_CHARACTERS): Json {
  try {
    return value instanceof Error ? previewError(value) : toJson(value, budget);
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
