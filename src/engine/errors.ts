import { type Duration, toMilliseconds } from "./duration.ts";

/** Thrown from a step or a task: fail now, whatever attempts are left. */
export class NonRetryableError extends Error {
  override name = "NonRetryableError";
}

/** An error whose message is written for the person in the chat, or following the run. It is not retried. */
export class PublicError extends NonRetryableError {
  override name = "PublicError";

  /** The AI SDK shows this as a tool's error. */
  override toString(): string {
    return this.message;
  }
}

/** Thrown from a step or a task: make the next attempt after this delay, or at this time. It still costs an attempt. */
export class RetryAfterError extends Error {
  override name = "RetryAfterError";
  /** Milliseconds to wait, or the time to wait for. */
  readonly retryAfter: number | Date;

  constructor(message: string, retryAfter: Duration | Date, options?: ErrorOptions) {
    super(message, options);
    this.retryAfter = retryAfter instanceof Date ? retryAfter : toMilliseconds(retryAfter);
  }
}

/** Whatever was thrown, as an Error. */
export function asError(thrown: unknown): Error {
  if (thrown instanceof Error) return thrown;
  const message = (thrown as { message?: unknown } | null | undefined)?.message;
  if (typeof message === "string") return Object.assign(new Error(message), thrown);
  return typeof thrown === "object"
    ? new Error("Something other than an Error was thrown.", { cause: thrown })
    : new Error(String(thrown));
}
