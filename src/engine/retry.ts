import type { Clock } from "./clock.ts";
import { MAX_DURATION_MS } from "./duration.ts";
import { NonRetryableError, RetryAfterError } from "./errors.ts";
import { type ErrorCode, StintError } from "./stint-error.ts";

export interface RetryOptions {
  /** Attempts in all, the first included. Default 3. */
  maxAttempts?: number;
  /** The delay before the second attempt. Default 1000. */
  minTimeoutInMs?: number;
  /** The longest delay. Default 60,000. */
  maxTimeoutInMs?: number;
  /** Each delay is this many times the one before. Default 2. */
  factor?: number;
  /** Add up to half again to each delay, so that failures do not retry in step. Default true. */
  randomize?: boolean;
}

export type RetryPolicy = Required<RetryOptions>;

export const DEFAULT_RETRY: RetryPolicy = {
  maxAttempts: 3,
  minTimeoutInMs: 1000,
  maxTimeoutInMs: 60_000,
  factor: 2,
  randomize: true,
};

const MAX_ATTEMPTS = 1000;

/** With no options it is `defaults` itself, so a policy that nobody chose can be told from one that they did. */
export function retryPolicy(options: RetryOptions = {}, defaults: RetryPolicy = DEFAULT_RETRY): RetryPolicy {
  const given = Object.entries(options).filter(([, value]) => value !== undefined);
  if (given.length === 0) return defaults;
  const policy: RetryPolicy = { ...defaults, ...Object.fromEntries(given) };
  const { maxAttempts, minTimeoutInMs, maxTimeoutInMs, factor } = policy;
  const valid =
    given.every(([name]) => name in DEFAULT_RETRY) &&
    Number.isInteger(maxAttempts) &&
    maxAttempts >= 1 &&
    maxAttempts <= MAX_ATTEMPTS &&
    [minTimeoutInMs, maxTimeoutInMs, factor - 1].every((value) => Number.isFinite(value) && value >= 0);
  if (valid) return policy;
  throw new StintError(
    "invalid_definition",
    `retry: ${JSON.stringify(options)} is not valid. It takes maxAttempts (1 to ${MAX_ATTEMPTS}), minTimeoutInMs, maxTimeoutInMs, factor (1 or more) and randomize.`,
  );
}

/** A run may not be found just after its trigger, while its message is on the way. Stint's other errors would only recur. */
const TRANSIENT: ErrorCode[] = ["timed_out", "unavailable", "run_not_found"];

/** When to try again after the `failures`th failure, or null to give up. */
export function nextAttemptAt(error: Error, failures: number, policy: RetryPolicy, clock: Clock): number | null {
  if (failures >= policy.maxAttempts || error instanceof NonRetryableError) return null;
  if (error instanceof StintError && !TRANSIENT.includes(error.code)) return null;

  const backoff = policy.minTimeoutInMs * policy.factor ** (failures - 1);
  let delay = Math.min(backoff * (policy.randomize ? 1 + clock.random() / 2 : 1), policy.maxTimeoutInMs);
  if (error instanceof RetryAfterError) {
    delay = error.retryAfter instanceof Date ? error.retryAfter.getTime() - clock.now() : error.retryAfter;
  }
  return clock.now() + Math.round(Math.min(Math.max(delay || 0, 0), MAX_DURATION_MS));
}
