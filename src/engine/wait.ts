import { type Duration, MAX_DURATION_MS, toMilliseconds } from "./duration.ts";
import type { Scope } from "./scope.ts";
import { type KeyOption, keyFor, suspending } from "./step.ts";
import { StintError } from "./stint-error.ts";

export const wait = {
  for(duration: Duration, options: KeyOption = {}): Promise<void> {
    return suspending("wait.for()", (scope) => {
      const ms = toMilliseconds(duration);
      return sleep(scope, scope.caller.clock.now() + ms, ms, options);
    });
  },

  /** A time in the past ends at once. */
  until(date: Date | { date: Date }, options: KeyOption = {}): Promise<void> {
    return suspending("wait.until()", (scope) => {
      const given = date instanceof Date ? date : date?.date;
      const time = given instanceof Date ? given.getTime() : Number.NaN;
      if (time <= scope.caller.clock.now() + MAX_DURATION_MS) return sleep(scope, time, time, options);
      throw new StintError("invalid_duration", "wait.until() takes a valid Date, at most 3650 days ahead.");
    });
  },
};

/** `asked` is the duration or the time, by which a replay tells one timer from another. */
function sleep(scope: Scope, wakeAt: number, asked: number, options: KeyOption): Promise<void> {
  const key = keyFor(scope, "wait", options);
  const digestOf = () => String(asked);
  return scope.caller.call({ kind: "wait", name: "wait", key, digestOf, decide: () => ({ wakeAt }) }, scope.activity);
}
