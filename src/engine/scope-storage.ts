import { AsyncLocalStorage } from "node:async_hooks";

/** Holds the current `Scope`. It is typed only as far as `duration.ts` needs, since a scope's own types are built on that. */
export const scopeStorage = new AsyncLocalStorage<{ caller: { path?: { beganInFirstFormat: boolean } } } | undefined>();
