import { type Duration, MAX_DURATION_MS, toMilliseconds } from "./duration.ts";
import type { Scope } from "./scope.ts";
import { type KeyOption, keyFor, suspending } from "./step.ts";
import { StintError } from "./stint-error.ts";

export const wait = {
  for(duration: Duration, options: KeyOption = {}): Promise<void> {
    return suspending("wait.for()", (scope) =>
      sleep(scope, scope.caller.clock.now() + toMilliseconds(duration), options),
    );
  },

  /** A time in the past ends at once. */
  until(date: Date | { date: Date }, options: KeyOption = {}): Promise<void> {
    return suspending("wait.until()", (scope) => {
      const given = date instanceof Date ? date : date?.date;
      const time = given instanceof Date ? given.getTime() : Number.NaN;
      if (time <= scope.caller.clock.now() + MAX_DURATION_MS) return sleep(scope, time, options);
      throw new StintError("invalid_duration", "wait.until() takes a valid Date, at most 3650 days ahead.");
    });
  },
};

function sleep(scope: Scope, wakeAt: number, options: KeyOption): Promise<void> {
  const key = keyFor(scope, "wait", options);
  return scope.caller.call({ kind: "wait", name: "wait", key, decide: () => ({ wakeAt }) }, scope.activity);
}
