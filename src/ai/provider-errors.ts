import { AISDKError, APICallError } from "ai";
import { asError, NonRetryableError, PublicError, RetryAfterError } from "../engine/errors.ts";

type Headers = Record<string, string>;

interface ProviderError extends Error {
  isRetryable?: boolean;
  statusCode?: number;
  url?: string;
  responseHeaders?: Headers;
  responseBody?: string;
  data?: unknown;
}

export function withoutCookies(headers: Headers | undefined): Headers | undefined {
  return headers && Object.fromEntries(Object.entries(headers).filter(([name]) => name.toLowerCase() !== "set-cookie"));
}

/**
 * A copy that is fit to store: without the request, which holds the prompt, or the URL's query, which may hold a key.
 * `isRetryable` becomes Stint's own verdict.
 */
export function recordable(thrown: unknown, { streaming }: { streaming: boolean }): Error {
  if (thrown instanceof PublicError) return thrown;
  const error: ProviderError = asError(thrown);
  const { name, message, stack, statusCode, responseBody, data } = error;
  const cause = error.cause instanceof Error ? recordable(error.cause, { streaming }) : undefined;
  const refused = error.isRetryable === false && statusCode !== undefined && statusCode >= 400;
  // A connection that drops half way is reported as status 200 and not retryable. It is worth another attempt.
  const dropped = streaming || statusCode === 200;
  return Object.assign(new Error(message, { cause }), {
    name,
    stack,
    statusCode,
    responseBody,
    data,
    url: error.url?.split("?")[0],
    responseHeaders: withoutCookies(error.responseHeaders),
    isRetryable: !refused && (dropped || (error.isRetryable ?? !AISDKError.isInstance(error))),
  });
}

/** Translates a provider's error for the engine's retry rules. */
export function judge(error: ProviderError, now: number): Error {
  if (error.isRetryable === false) return new NonRetryableError(error.message);
  const headers = error.responseHeaders ?? (error.cause as ProviderError | undefined)?.responseHeaders ?? {};
  const after = headers["retry-after"] ?? "";
  const delay = [
    Number.parseFloat(headers["retry-after-ms"] ?? ""),
    Number.parseFloat(after) * 1000,
    Date.parse(after) - now,
  ].find((ms) => ms >= 0);
  return delay === undefined ? error : new RetryAfterError(error.message, new Date(now + delay));
}

/** Gives a recorded error its class back, so that `APICallError.isInstance` works on it. */
export function revive(error: ProviderError): Error {
  if (error.name !== "AI_APICallError") return error;
  return new APICallError({
    ...error,
    message: error.message,
    url: error.url ?? "",
    requestBodyValues: {},
    cause: error,
  });
}
