import { asError } from "../engine/errors.ts";
import type { Ending } from "../engine/execution.ts";
import { DEFAULT_RETRY, nextAttemptAt, type RetryPolicy } from "../engine/retry.ts";
import { quote } from "../engine/stint-error.ts";
import { decode, type Encoded, encode, encodeError } from "../engine/values.ts";
import { clock } from "../platform/clock.ts";
import type { Owner } from "../platform/owner.ts";
import { tasks } from "./definition.ts";
import type { Report } from "./protocol.ts";
import { asOwner, type RunState } from "./state.ts";

export interface Slice {
  owner: Owner;
  retry: RetryPolicy;
  main(signal: AbortSignal): unknown;
  report(ending: Ending): Report;
}

/** What it means to execute a run, in its object or in a consumer alike. */
export function sliceOf(run: RunState, payload: Encoded): Slice {
  const owner = asOwner(run);
  const retry = tasks.find(run.task)?.retry ?? DEFAULT_RETRY;
  const failed = (error: Error, final: boolean): Report => {
    const retryAt = final ? null : nextAttemptAt(error, run.attempt, retry, clock);
    return { type: "threw", error: encodeError(error), retryAt };
  };
  const ctx = {
    run: { id: run.runId },
    task: { id: run.task },
    attempt: { number: run.attempt },
    auth: owner.auth,
    clientData: owner.clientData,
  };

  return {
    owner,
    retry,
    main: (signal) => tasks.get(run.task).run(decode(payload), { ctx, signal }),
    report(ending) {
      // A step that has used up its attempts fails the run, so the two kinds of retry never multiply.
      if (ending.type === "threw") return failed(ending.error, ending.recorded);
      if (ending.type === "lost") return failed(ending.error, false);
      if (ending.type === "drained") return ending;
      try {
        return { type: "returned", output: encode(ending.value, `The output of task ${quote(run.task)}`) };
      } catch (error) {
        return failed(asError(error), true);
      }
    },
  };
}
