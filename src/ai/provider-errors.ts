import { APICallError } from "ai";
import { asError, NonRetryableError, PublicError } from "../engine/errors.ts";
import { StintError } from "../engine/stint-error.ts";
import { markFromProvider } from "./public-errors.ts";

type Headers = Record<string, string>;

export interface ProviderError extends Error {
  isRetryable?: boolean;
  statusCode?: number;
  url?: string;
  responseHeaders?: Headers;
  responseBody?: string;
  data?: unknown;
}

/** Why an attempt at a model call failed, which decides what is tried next. */
export type Cause =
  /** The provider is down, overloaded or limiting the rate. The attempt cost nothing. */
  | "outage"
  /** A cut stream, or an error that says nothing of itself. */
  | "broken"
  | "stalled"
  /** The answer is not what the call asked for. */
  | "unfit"
  | "refused"
  | "too-long"
  /** No request to this model will work: its key or its account is at fault. */
  | "locked-out"
  | "final";

/** How providers say that a request is too long. One that says it otherwise gets there by the ladder's last rung. */
const TOO_LONG =
  /context.?(length|window|limit|size)|(prompt|input) is too.long|maximum length \d{6}|too many (input )?tokens|token count|request.{0,10}too.large/i;
/** A provider's package refuses what it cannot put in a request. */
const UNSENDABLE =
  /^AI_(Unsupported(Func|Media)|Invalid(Prompt|DataContent|Argument)|NoSuchProviderReference|TypeValidation|Download)/;

export function withoutCookies(headers: Headers | undefined): Headers | undefined {
  return headers && Object.fromEntries(Object.entries(headers).filter(([name]) => name.toLowerCase() !== "set-cookie"));
}

/** `spoke`: the model had begun its answer. */
export function causeOf(error: ProviderError, { spoke = false } = {}): Cause {
  const { name, message, statusCode: status = 0, isRetryable } = error;
  if (error instanceof StintError) return error.code === "timed_out" ? "stalled" : "final";
  if (error instanceof NonRetryableError) return "final";
  // Waiting does not help a request that is larger than a whole minute's allowance.
  if (status === 429) return /request too large/i.test(message) ? "too-long" : isRetryable ? "outage" : "locked-out";
  if (status === 413 || (status <= 500 && TOO_LONG.test(message.slice(0, 2000)))) return "too-long";
  if (UNSENDABLE.test(name) && !spoke) return "refused";
  if (status === 401 || status === 402 || name.startsWith("AI_Load")) return "locked-out";
  if (status === 408 || status === 409 || status >= 500) return isRetryable === false ? "locked-out" : "outage";
  if (status >= 400) return isRetryable ? "outage" : "refused";
  // A connection that drops half way is reported as status 200 and not retryable. It is worth another attempt.
  if (status === 0 && APICallError.isInstance(error)) return isRetryable ? "outage" : "final";
  return "broken";
}

/** A copy that is fit to store: without the request, which holds the prompt, or the URL's query, which may hold a key. */
export function recordable(thrown: unknown): ProviderError {
  const error: ProviderError = asError(thrown);
  if (error instanceof StintError || error instanceof PublicError) return error;
  const { name, message, stack, statusCode, responseBody, data, isRetryable } = error;
  const cause = error.cause instanceof Error ? recordable(error.cause) : undefined;
  // The SDK's `isInstance` goes by these.
  const brands = Object.getOwnPropertySymbols(error).filter((symbol) => Reflect.get(error, symbol) === true);
  const copy = markFromProvider(new Error(message, { cause }));
  return Object.assign(copy, Object.fromEntries(brands.map((brand) => [brand, true])), {
    name,
    stack,
    statusCode,
    responseBody,
    data,
    isRetryable,
    url: error.url?.toString().split("?")[0],
    responseHeaders: withoutCookies(error.responseHeaders),
  });
}

/** In milliseconds, if the provider said how long to wait. */
export function retryAfterOf(error: ProviderError, now: number): number | undefined {
  const headers = error.responseHeaders ?? (error.cause as ProviderError | undefined)?.responseHeaders ?? {};
  const after = headers["retry-after"] ?? "";
  return [
    Number.parseFloat(headers["retry-after-ms"] ?? ""),
    Number.parseFloat(after) * 1000,
    Date.parse(after) - now,
  ].find((ms) => ms >= 0);
}

/** Gives a recorded error its class back, so that `instanceof APICallError` works on it. */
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
