import { env } from "#workers";
import { currentScope } from "../engine/scope.ts";
import { describeFetch } from "../platform/bare-io.ts";

/** By the id of a run that is being checked: what to tell when it tries I/O. */
export const onIo = new Map<string, (what: string) => void>();

/** Takes the place of `fetch` and of the app's bindings, before its modules load. */
export function seal(): void {
  globalThis.fetch = async (...args) => {
    const what = describeFetch(args);
    if (!stop(what)) throw new Error(`${what} was refused, as stint replay-check executes nothing.`);
    // An error could be caught, and lead the replay down a path that the run never took.
    return new Promise(() => {});
  };
  for (const name of Reflect.get(env, "STINT_BINDINGS") as string[]) Reflect.set(env, name, standIn(`env.${name}`));
}

function stop(what: string): boolean {
  const listener = onIo.get(currentScope()?.caller.id ?? "");
  listener?.(what);
  return listener !== undefined;
}

/** Has every method, so that a client can be built on it. Awaiting what a method returns is I/O. */
function standIn(name: string, called = false): unknown {
  return new Proxy(() => {}, {
    apply: () => standIn(name, true),
    get(_, property) {
      if (property === "then") return called ? () => stop(name) : undefined;
      if (property === Symbol.toPrimitive) return () => name;
      return typeof property === "symbol" ? undefined : standIn(name, called);
    },
  });
}
