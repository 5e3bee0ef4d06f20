import { DevalueError, parse, stringify } from "devalue";
import { asError, NonRetryableError } from "./errors.ts";
import { type ErrorCode, StintError } from "./stint-error.ts";

/** A stored value: a format tag, then devalue's text, in UTF-8. Bytes keep its size the same in a row and in a call. */
export type Encoded = Uint8Array;

export const MAX_VALUE_BYTES = 16 * 1024 * 1024;

/** devalue's format is not stable between versions. Upgrading it means a new tag, and a reader for this one. */
const FORMAT = "1";
const MAX_ERROR_TEXT = 64 * 1024;
const MAX_CAUSES = 8;

const encoder = new TextEncoder();
const decoder = new TextDecoder();

/** `what` names the value in an error, such as `The result of step "search"`. */
export function encode(value: unknown, what: string): Encoded {
  let text: string;
  try {
    text = stringify(value, reducers);
  } catch (error) {
    const where = error instanceof DevalueError && error.path ? ` (at ${error.path})` : "";
    throw new StintError(
      "invalid_value",
      `${what} cannot be stored: ${asError(error).message}${where}. Use plain data, Date, Map, Set, BigInt, bytes or Error.`,
    );
  }
  const bytes = encoder.encode(FORMAT + text);
  if (bytes.length > MAX_VALUE_BYTES) {
    throw new StintError(
      "too_large",
      `${what} takes ${bytes.length} bytes, over the limit of 16 MiB. Keep it in R2 or a database, and pass its key.`,
    );
  }
  return bytes;
}

export function decode(bytes: Encoded): unknown {
  const text = decoder.decode(bytes);
  if (!text.startsWith(FORMAT)) {
    throw new StintError("invalid_value", "A stored value was written by a newer Stint. Deploy that version again.");
  }
  return parse(text.slice(FORMAT.length), revivers);
}

/** Never throws: whatever part of an error cannot be stored is left out. */
export function encodeError(thrown: unknown): Encoded {
  try {
    return encodeTrusted(asError(thrown));
  } catch {
    return encodeTrusted(new Error("Something was thrown that could not be read."));
  }
}

/** For Stint's own wrapping of values that have been checked already, which may take them a little past the limit. */
export function encodeTrusted(value: unknown): Encoded {
  return encoder.encode(FORMAT + stringify(value, reducers));
}

interface StoredError {
  name: string;
  message: string;
  stack: string | undefined;
  fields: Record<string, unknown>;
  cause?: StoredError;
}

function storeError(error: Error, depth = 0): StoredError {
  const { cause } = error;
  const own = Object.entries(cause === undefined ? error : { ...error, cause }).slice(0, 32);
  return {
    name: String(error.name),
    message: String(error.message).slice(0, MAX_ERROR_TEXT),
    stack: typeof error.stack === "string" ? error.stack.slice(0, MAX_ERROR_TEXT) : undefined,
    fields: Object.fromEntries(own.filter(([name, value]) => name !== "__proto__" && isSmallData(value))),
    ...(cause instanceof Error && depth < MAX_CAUSES && { cause: storeError(cause, depth + 1) }),
  };
}

function isSmallData(value: unknown): boolean {
  try {
    return stringify(value).length <= MAX_ERROR_TEXT / 4;
  } catch {
    return false;
  }
}

const ERROR_CLASSES = new Map<string, new (message: string) => Error>(
  Object.entries({ TypeError, RangeError, SyntaxError, ReferenceError, NonRetryableError }),
);

function reviveError({ name, message, stack, fields, cause }: StoredError): Error {
  const error =
    name === "StintError"
      ? new StintError(fields.code as ErrorCode, message)
      : new (ERROR_CLASSES.get(name) ?? Error)(message);
  return Object.assign(error, fields, { name, message, stack }, cause && { cause: reviveError(cause) });
}

const reducers = {
  // JSON from a browser or a model can hold this key, and devalue refuses it.
  Entries: (value: unknown) =>
    typeof value === "object" && value !== null && Object.hasOwn(value, "__proto__") && Object.entries(value),
  Error: (value: unknown) => value instanceof Error && storeError(value),
  // devalue would store the whole buffer behind a view, which may be huge or hold someone else's bytes.
  Bytes: (value: unknown) =>
    value instanceof Uint8Array && value.byteLength < value.buffer.byteLength && new Uint8Array(value).buffer,
};

const revivers = {
  Entries: (entries: [string, unknown][]) => Object.fromEntries(entries),
  Error: reviveError,
  Bytes: (buffer: ArrayBuffer) => new Uint8Array(buffer),
};
