import { useSyncExternalStore } from "react";

/** Counts things that are under way, for components that ask whether there are any. */
function tally() {
  const listeners = new Set<() => void>();
  let count = 0;
  function add(step: number): void {
    count += step;
    for (const listener of listeners) listener();
  }
  function subscribe(listener: () => void) {
    listeners.add(listener);
    return () => listeners.delete(listener);
  }
  return {
    /** Returns a function that ends it. */
    begin() {
      add(1);
      return () => add(-1);
    },
    useAny: () => useSyncExternalStore(subscribe, () => count > 0),
  };
}

export const openDialogs = tally();

/** Changes made in this tab whose results have yet to reach the screen. */
export const ownChanges = tally();

/** Those of them that came from a form, and so may add a row to a list. */
export const ownAdditions = tally();
