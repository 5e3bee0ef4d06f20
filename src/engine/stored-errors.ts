import { stringify } from "devalue";
import { type ZodError, ZodRealError } from "zod";
import { DetailCopier, namesIn, read, restoreDetail } from "./error-details.ts";
import { NonRetryableError, PublicError } from "./errors.ts";
import { cut } from "./json.ts";
import { type ErrorCode, StintError } from "./stint-error.ts";

const MAX_TEXT = 64 * 1024;
const MAX_SMALL_FIELD = 16 * 1024;
const MAX_DETAILS = 256 * 1024;
const MAX_FIELDS = 32;
const MAX_CAUSES = 8;

export interface StoredError {
  name: string;
  message: string;
  stack: string | undefined;
  /** The enumerable ones that are small, plain data. */
  fields: Record<string, unknown>;
  cause?: StoredError;
  /** The other fields. They come back not enumerable, which keeps them out of traces: a client's may hold anything. */
  details?: Record<string, unknown>;
  /** The class to revive it as, where its name may not say. */
  base?: string;
  /** The keys of its `Symbol.for` flags, by which a library such as the AI SDK knows its errors in `isInstance`. */
  brands?: string[];
}

/** A class comes after the one that it extends. */
const CLASSES = new Map<string, new (message: string) => Error>(
  Object.entries({
    TypeError,
    RangeError,
    SyntaxError,
    ReferenceError,
    URIError,
    EvalError,
    NonRetryableError,
    PublicError,
  }),
);

export function storeError(error: Error): StoredError {
  const copier: DetailCopier = new DetailCopier(MAX_DETAILS, (inner) => {
    const stored = store(inner, copier);
    return { stored, characters: stringify(stored).length };
  });
  return store(error, copier);
}

function store(error: Error, copier: DetailCopier, depth = 0): StoredError {
  const cause = read(error, "cause");
  const enumerable = new Set([...Object.keys(error), ...(cause === undefined ? [] : ["cause"])]);
  const small = [...enumerable]
    .slice(0, MAX_FIELDS)
    .map((name) => [name, read(error, name)] as const)
    .filter(([name, value]) => name !== "__proto__" && isSmallData(value));
  const stored: StoredError = {
    name: String(error.name),
    message: cut(String(error.message), MAX_TEXT),
    stack: typeof error.stack === "string" ? cut(error.stack, MAX_TEXT, "stack") : undefined,
    fields: Object.fromEntries(small),
    ...(cause instanceof Error && depth < MAX_CAUSES && { cause: store(cause, copier, depth + 1) }),
  };

  // A trace shows any cause, enumerable or not. It finds nothing to show in a response.
  const kept = new Set(["name", "message", "stack", ...Object.keys(stored.fields)]);
  const isDetail = (name: string) => !kept.has(name) && (name !== "cause" || cause instanceof Response);
  const details = namesIn(error)
    .filter(isDetail)
    .map((name) => [name, copier.field(error, name)])
    .filter(([, copy]) => copy !== undefined)
    .slice(0, MAX_FIELDS);
  const brands = Object.getOwnPropertySymbols(error).flatMap((symbol) =>
    read(error, symbol) === true ? (Symbol.keyFor(symbol) ?? []) : [],
  );
  const base = baseOf(error);
  return {
    ...stored,
    ...(details.length > 0 && { details: Object.fromEntries(details) }),
    ...(base && { base }),
    ...(brands.length > 0 && { brands: brands.slice(0, MAX_FIELDS) }),
  };
}

function isSmallData(value: unknown): boolean {
  try {
    return stringify(value).length <= MAX_SMALL_FIELD;
  } catch {
    return false;
  }
}

function baseOf(error: Error): string | undefined {
  // By name, since the app's zod may be another copy or version.
  if (/^\$?ZodError$/.test(error.name) && Array.isArray(read(error, "issues"))) return "ZodError";
  return [...CLASSES, ...Object.entries({ AggregateError, DOMException })].findLast(
    ([, Class]) => error instanceof Class,
  )?.[0];
}

export function reviveError(stored: StoredError): Error {
  const { name, message, stack, fields, cause, details = {}, brands = [] } = stored;
  const hidden = restoreDetail(details, reviveError) as Record<string, unknown>;
  const error = construct(stored, { ...fields, ...hidden });
  const define = (key: PropertyKey, value: unknown, enumerable: boolean) =>
    Reflect.defineProperty(error, key, { value, enumerable, writable: true, configurable: true });

  const shown = { ...fields, name, ...(cause && { cause: reviveError(cause) }) };
  for (const [key, value] of Object.entries(shown)) define(key, value, true);
  for (const [key, value] of Object.entries({ ...hidden, message, stack })) define(key, value, false);
  for (const brand of brands) define(Symbol.for(brand), true, false);
  return error;
}

function construct({ name, message, base }: StoredError, fields: Record<string, unknown>): Error {
  if (name === "StintError") return new StintError(fields.code as ErrorCode, message);
  if (base === "ZodError") return new ZodRealError((fields.issues ?? []) as ZodError["issues"]);
  if (base === "AggregateError") return new AggregateError([], message);
  if (base === "DOMException") return new DOMException(message, name);
  return new (CLASSES.get(name) ?? CLASSES.get(base ?? "") ?? Error)(message);
}
