// I/O outside a step, which every replay repeats. It is reported and let through: it may be harmless, and runs depend on it.
import { currentScope } from "../engine/scope.ts";
import { redact } from "./secrets.ts";

/** How the id of such a warning begins. */
export const BARE_IO = "\0io:";
const MAX_PLACES = 10;
const FRAMES = 5;

/** The methods that do I/O, by the class that workerd gives a binding. */
const BINDINGS: Record<string, string[]> = {
  Ai: ["run"],
  D1Database: ["batch", "exec"],
  D1PreparedStatement: ["all", "first", "raw", "run"],
  Fetcher: ["fetch"],
  KvNamespace: ["delete", "get", "getWithMetadata", "list", "put"],
  R2Bucket: ["delete", "get", "head", "list", "put"],
  WorkerQueue: ["send", "sendBatch"],
};

const places = new WeakMap<object, Set<string>>();
const printed = new Set<string>();
const watched = new WeakSet<object>();

/** `entry` is the function that the app's code called. The stack is cut there. */
export function noticeIo(what: string, entry: CallableFunction): void {
  const scope = currentScope();
  if (!scope || scope.step) return;
  const { caller } = scope;
  const seen = places.get(caller) ?? new Set();
  if (seen.size >= MAX_PLACES) return;
  const frames = framesAbove(entry);
  const place = frames[0] ?? what;
  if (seen.has(place)) return;
  places.set(caller, seen.add(place));

  // With no durable call beside or after it, only a crash or a retry repeats it, as they would a step.
  caller.emitter.whenReplayable(() => {
    const message = `${what} was called outside a step${frames[0] ? `, ${frames[0]}` : ""}. Every replay repeats it, so put it in a step().`;
    caller.emitter.flag(BARE_IO + place, message, { fields: { stack: frames } });
    if (printed.has(place)) return;
    printed.add(place);
    // Wrangler maps a stack to the source in an error, and not in a warning.
    console.error([`stint: ${message}`, ...frames].join("\n    "));
  });
}

/** Only the host is named, since a secret may be anywhere else in a URL. */
export function describeFetch([input]: Parameters<typeof fetch>): string {
  const host = URL.parse(redact(input instanceof Request ? input.url : String(input)))?.host;
  return host ? `fetch() to ${host}` : "fetch()";
}

/** Has the app's own bindings report their use outside a step. */
export function watchBindings(env: object): void {
  printed.clear();
  for (const [name, binding] of Object.entries(env)) {
    if (name.startsWith("STINT_")) continue;
    const kind = Object.getPrototypeOf(binding ?? {})?.constructor?.name;
    watch(binding, BINDINGS[kind], `env.${name}`);
    if (kind !== "D1Database") continue;
    watch(Object.getPrototypeOf(binding.prepare("")), BINDINGS.D1PreparedStatement, "A D1 statement's ", "");
  }
}

function watch(target: Record<string, CallableFunction>, methods: string[] = [], owner: string, dot = "."): void {
  if (methods.length === 0 || watched.has(target)) return;
  watched.add(target);
  for (const method of methods) {
    const original = target[method] as (...args: unknown[]) => unknown;
    target[method] = function entry(this: unknown, ...args: unknown[]) {
      noticeIo(`${owner}${dot}${method}()`, entry);
      return Reflect.apply(original, this, args);
    };
  }
}

/** The app's own first, where they can be told from a library's. */
function framesAbove(entry: CallableFunction): string[] {
  const holder: { stack?: string } = {};
  Error.captureStackTrace(holder, entry as () => void);
  const frames = holder.stack?.match(/(?<=^\s+)at .*/gm) ?? [];
  const own = frames.filter((frame) => !/node_modules|node:|<anonymous>\)?$/.test(frame));
  return (own.length > 0 ? own : frames).slice(0, FRAMES);
}
