import { cut } from "./json.ts";

// What an error holds beside its small, plain, enumerable fields: getters, long lists, responses and other errors.
// They are copied to plain data, so that an older deployment can still read the error that they are part of.

const MAX_DEPTH = 16;
const MAX_FIELD_CHARACTERS = 64 * 1024;
/** Counted for each value and field, so that a list of empty things is bounded too. */
const OVERHEAD = 8;

const CREDENTIAL_HEADER = /authorization|cookie|(key|token|secret|signature)$/i;
/** Under these names, HTTP clients keep the request that they sent, with its credentials. */
const REQUEST = /^(req|request|config|options)$/;
/** The AI SDK's copy of the whole prompt, and what is no data. */
const NEVER_KEPT = /^(requestBodyValues|constructor|__proto__)$/;
/** In a class's instance: its private state, and the connection behind a Node response. */
const INTERNAL = /^(_|(socket|client|connection|agent|rawHeaders)$)/;
const BUILT_IN = new Set<unknown>([null, Object.prototype, Error.prototype, DOMException.prototype]);

/** What plain data cannot say. It is the only thing in a copy that has no prototype. */
type Tagged =
  | { is: "Error"; error: unknown }
  | { is: "Headers"; headers: Record<string, string> }
  | { is: "Response"; status: number; statusText: string; url: string; headers: Record<string, string> };

const tagged = (value: Tagged): Tagged => Object.assign(Object.create(null), value);

/** Reads a property. A getter that throws, or gives a promise, gives nothing. */
export function read(owner: object, name: PropertyKey): unknown {
  try {
    const value = Reflect.get(owner, name);
    return value instanceof Promise ? void value.catch(() => {}) : value;
  } catch {
    return undefined;
  }
}

/** The names that a reader can use: its own, and those that its classes give it. */
export function namesIn(value: object): string[] {
  const names = new Set(Object.keys(value));
  for (let owner = value; !BUILT_IN.has(owner); owner = Object.getPrototypeOf(owner)) {
    for (const name of Object.getOwnPropertyNames(owner)) names.add(name);
  }
  const isPlain = Object.getPrototypeOf(value) === Object.prototype;
  return [...names].filter((name) => !NEVER_KEPT.test(name) && (isPlain || !INTERNAL.test(name)));
}

/** Copies the details of one error, and of all the errors in it, until their allowance of characters is spent. */
export class DetailCopier {
  #left: number;
  readonly #ancestors = new Set<object>();
  readonly #storeError: (error: Error) => { stored: unknown; characters: number };

  constructor(characters: number, storeError: (error: Error) => { stored: unknown; characters: number }) {
    this.#left = characters;
    this.#storeError = storeError;
  }

  /** One of an error's fields. It has a limit of its own, so that it cannot crowd out the rest. */
  field(error: Error, name: string): unknown {
    const reserved = Math.max(this.#left - MAX_FIELD_CHARACTERS, 0);
    this.#left -= reserved;
    const copy = this.#inside(error, () => this.#named(name, read(error, name)));
    this.#left += reserved;
    return copy;
  }

  #named(name: string, value: unknown): unknown {
    if (this.#left <= 0) return undefined;
    this.#left -= name.length;
    if (typeof value === "string" && /^(url|request)$/.test(name)) return this.#copy(withoutQuery(value));
    if (typeof value !== "object" || value === null || Array.isArray(value)) return this.#copy(value);
    if (/headers/i.test(name) && !(value instanceof Headers)) return this.#copy(withoutCredentials(value));
    if (REQUEST.test(name) && ("headers" in value || "getHeaders" in value))
      return this.#copy({ method: read(value, "method"), url: read(value, "url") });
    return this.#copy(value);
  }

  #copy(value: unknown): unknown {
    this.#left -= OVERHEAD;
    if (typeof value === "function") return undefined;
    if (typeof value === "symbol") return this.#copy(String(value));
    if (value instanceof URL) return this.#copy(withoutQuery(value.href));
    if (typeof value === "string" || value instanceof Uint8Array) {
      const length = Math.min(value.length, Math.max(this.#left, 0));
      this.#left -= length;
      return typeof value === "string" ? cut(value, length, null) : new Uint8Array(value.subarray(0, length));
    }
    if (typeof value !== "object" || value === null) return value;
    if (this.#ancestors.has(value) || this.#ancestors.size >= MAX_DEPTH) return undefined;
    return this.#inside(value, () => this.#object(value));
  }

  #object(value: object): unknown {
    if (value instanceof Date) return new Date(value);
    if (value instanceof RegExp) return this.#copy(String(value));
    if (value instanceof Error) return this.#error(value);
    if (value instanceof Headers) return tagged({ is: "Headers", headers: this.#headers(value) });
    if (value instanceof Response) {
      const { status, statusText, url, headers } = value;
      return tagged({ is: "Response", status, statusText, url: withoutQuery(url), headers: this.#headers(headers) });
    }
    if (Array.isArray(value)) return this.#list(value);
    if (value instanceof Set) return new Set(this.#list(value));
    if (value instanceof Map) return new Map(this.#list(value) as [unknown, unknown][]);
    if (ArrayBuffer.isView(value)) return undefined;
    const fields = namesIn(value).map((name) => [name, this.#named(name, read(value, name))]);
    return Object.fromEntries(fields.filter(([, copy]) => copy !== undefined));
  }

  /** An item that would be cut short is left out, unless it is the first: a reader expects each to be whole. */
  #list(items: Iterable<unknown>): unknown[] {
    const copies: unknown[] = [];
    for (const item of items) {
      const copy = this.#copy(item);
      if (this.#left > 0 || copies.length === 0) copies.push(copy);
      if (this.#left <= 0) break;
    }
    return copies;
  }

  #error(error: Error): Tagged {
    const before = this.#left;
    const { stored, characters } = this.#storeError(error);
    this.#left = before - characters;
    return tagged({ is: "Error", error: stored });
  }

  #headers(headers: Headers): Record<string, string> {
    return this.#copy(withoutCredentials(Object.fromEntries(headers))) as Record<string, string>;
  }

  #inside(owner: object, copy: () => unknown): unknown {
    const entered = !this.#ancestors.has(owner);
    this.#ancestors.add(owner);
    try {
      return copy();
    } catch {
      return undefined;
    } finally {
      if (entered) this.#ancestors.delete(owner);
    }
  }
}

/** Turns a copy back into what it stood for. A response has lost its body. */
export function restoreDetail(copy: unknown, reviveError: (stored: never) => Error): unknown {
  const restore = (value: unknown) => restoreDetail(value, reviveError);
  if (typeof copy !== "object" || copy === null) return copy;
  if (Array.isArray(copy)) return copy.map(restore);
  if (copy instanceof Set) return new Set([...copy].map(restore));
  if (copy instanceof Map) return new Map([...copy].map(([key, value]) => [restore(key), restore(value)]));
  if (Object.getPrototypeOf(copy) === Object.prototype)
    return Object.fromEntries(Object.entries(copy).map(([name, value]) => [name, restore(value)]));
  if (Object.getPrototypeOf(copy) !== null) return copy;

  const value = copy as Tagged;
  if (value.is === "Error") return reviveError(value.error as never);
  if (value.is === "Headers") return new Headers(value.headers);
  const { status, statusText, url, headers } = value;
  // The constructor refuses a status such as 101, or the 0 of a network error.
  const response = status >= 200 && status <= 599 ? new Response(null, { status, headers }) : Response.error();
  return Object.defineProperties(response, {
    url: { value: url },
    status: { value: status },
    statusText: { value: statusText },
  });
}

function withoutQuery(url: string): string {
  return url.replace(/[?#].*/s, "").replace(/\/\/[^/]*@/, "//");
}

function withoutCredentials(headers: object): object {
  return Object.fromEntries(Object.entries(headers).filter(([name]) => !CREDENTIAL_HEADER.test(name)));
}
