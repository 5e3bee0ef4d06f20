import * as z from "zod";
import { type Duration, MAX_DURATION_MS, toMilliseconds } from "../engine/duration.ts";
import { digest } from "../engine/ids.ts";
import { type Json, toJson } from "../engine/json.ts";
import { StintError } from "../engine/stint-error.ts";
import { anyJson, duration } from "../platform/http.ts";
import { checkInput, trimmed } from "../platform/input.ts";
import { lazyObject } from "../platform/lazy.ts";
import type { RunOptions } from "../platform/messages.ts";
import { tenantSchema } from "../platform/principal.ts";
import { jsonBytes } from "../platform/storage.ts";
import { tenantFor } from "../platform/tenant.ts";

const MAX_TAGS = 20;
export const MAX_METADATA_BYTES = 256 * 1024;

export interface TriggerOptions {
  /** The customer whose run this is. Inside a tenant's work it is inherited, and cannot be another. */
  tenant?: string;
  /** Start no sooner than this long from now, or than this time. */
  delay?: Duration | Date;
  /** End as `EXPIRED` if it has not started this long after it could have. */
  ttl?: Duration;
  /** Behind a limit, higher goes first. Default 0. */
  priority?: number;
  /** Whose run this is, for `perKey` limits and for fairness. */
  concurrencyKey?: string;
  /** Subtasks inherit them. */
  tags?: string[] | string;
  metadata?: Record<string, unknown>;
  /** Another trigger of this task with this key gets the same run, unless that one failed. */
  idempotencyKey?: string;
  /** Default 30 days. */
  idempotencyKeyTTL?: Duration;
  /** Inside a run, a key is that run's own unless this is "global". */
  idempotencyKeyScope?: "run" | "global";
  /** Triggers with one key share a run, which starts once they have paused for `delay`, or after `maxDelay`. */
  debounce?: { key: string; delay: Duration; maxDelay?: Duration; mode?: "leading" | "trailing" };
}

const text = (max: number) => z.string().min(1).max(max);
const tag = trimmed(128);

export const delaySchema = z.lazy(() =>
  z.union(
    [z.date().meta({ type: "string", format: "date-time" }), duration],
    'Expected a duration such as "15m", or an ISO time',
  ),
);

export const triggerOptionsSchema = z
  .lazy(() =>
    z
      .strictObject({
        tenant: tenantSchema,
        delay: delaySchema,
        ttl: duration,
        priority: z.number().min(-1e9).max(1e9),
        concurrencyKey: trimmed(256),
        tags: z.union([tag, z.array(tag).max(MAX_TAGS)], `Expected up to ${MAX_TAGS} tags of 1 to 128 characters`),
        metadata: z.record(z.string(), anyJson),
        idempotencyKey: text(2048),
        idempotencyKeyTTL: duration,
        idempotencyKeyScope: z.enum(["run", "global"]),
        debounce: z.strictObject({
          key: text(2048),
          delay: duration,
          maxDelay: duration.optional(),
          mode: z.enum(["leading", "trailing"]).optional(),
        }),
      })
      .partial(),
  )
  .meta({ title: "TriggerOptions" });

/** So that an error names the field as `options.tags`. */
const underOptions = lazyObject(() => ({ options: triggerOptionsSchema }));

/** Where a trigger comes from, as far as its options care. */
export interface OptionsContext {
  task: string;
  now: number;
  inheritedTags?: string[];
  /** The journal that it is in. */
  journalId?: string;
  /** Set for a public token, whose keys must not reach other people's runs. */
  namespace?: string;
  /** The caller's own. */
  tenant?: string;
}

/** Every path to a run comes through here, so they all behave alike. */
export function resolveOptions(
  given: unknown,
  { task, now, inheritedTags = [], journalId, namespace, ...caller }: OptionsContext,
): RunOptions & { tenant?: string } {
  const { options } = checkInput(underOptions, { options: given ?? {} });
  const { delay, ttl, priority, concurrencyKey, idempotencyKey, idempotencyKeyTTL = "30d", debounce } = options;
  const tags = [...new Set([...inheritedTags, ...[options.tags ?? []].flat()])];
  if (tags.length > MAX_TAGS)
    throw refusal(`A run has at most ${MAX_TAGS} tags, counting those it inherits. Give it fewer.`);

  const tenant = tenantFor(caller, options.tenant);
  const resolved = {
    tenant,
    tags,
    priority,
    concurrencyKey: concurrencyKey?.toWellFormed(),
    metadata: options.metadata && checkMetadata(options.metadata),
    startAt: delay === undefined ? undefined : timeAfter(delay, now),
    ttlMs: ttl === undefined ? undefined : toMilliseconds(ttl),
  };
  const apart = tenant === undefined ? [] : [tenant];
  const gate = (...parts: unknown[]) => `key/${digest(JSON.stringify([task, namespace, ...parts, ...apart]))}`;
  if (debounce) {
    if (delay !== undefined || idempotencyKey !== undefined) {
      throw refusal(
        "debounce decides when a run starts and which triggers share it. Leave out delay and idempotencyKey.",
      );
    }
    const delayMs = toMilliseconds(debounce.delay);
    const latestAt = debounce.maxDelay === undefined ? null : now + toMilliseconds(debounce.maxDelay);
    return {
      ...resolved,
      startAt: Math.min(now + delayMs, latestAt ?? Number.POSITIVE_INFINITY),
      key: { gate: gate("debounce", debounce.key), keepMs: delayMs },
      debounce: { trailing: debounce.mode === "trailing", latestAt },
    };
  }
  if (idempotencyKey === undefined) return resolved;
  const scope = options.idempotencyKeyScope === "global" ? undefined : journalId;
  return { ...resolved, key: { gate: gate("once", scope, idempotencyKey), keepMs: toMilliseconds(idempotencyKeyTTL) } };
}

/** Over HTTP a time is an ISO string. Without its offset it would be ambiguous, and is refused as a duration. */
export function timeAfter(delay: Duration | Date, now: number): number {
  const isTime = typeof delay === "string" && /^\d{4}-\d\d-\d\d[T ].*(Z|[+-]\d\d:?\d\d)$/i.test(delay.trim());
  if (!isTime && !(delay instanceof Date)) return now + toMilliseconds(delay);
  const time = new Date(delay instanceof Date ? delay : String(delay).trim()).getTime();
  if (time <= now + MAX_DURATION_MS) return time;
  throw refusal("delay must be a duration, or a valid time at most 3650 days ahead.");
}

export function checkMetadata<Value>(
  value: Value,
): Value extends Record<string, unknown> ? Record<string, Json> : Json {
  const json = toJson(value);
  if (jsonBytes(json).length <= MAX_METADATA_BYTES) return json as never;
  throw new StintError(
    "too_large",
    "A run's metadata takes at most 256 KiB. Keep it to progress, and return the rest.",
  );
}

function refusal(message: string): StintError {
  return new StintError("invalid_request", message);
}
