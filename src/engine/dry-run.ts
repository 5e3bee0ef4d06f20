import { Execution, type ExecutionOptions } from "./execution.ts";
import type { Journal } from "./journal.ts";

export type DryRun = Pick<ExecutionOptions, "id" | "context" | "retry" | "snapshot" | "clock" | "onCall"> &
  Pick<Journal, "read">;

/** An execution that starts no call and writes nothing. It ends as `drained` once the journal has no more to give. */
export function dryExecution({ read, onCall, ...options }: DryRun): Execution {
  return new Execution({ ...options, dry: true, journal: { read, commit: async () => [] }, onIdle() {}, onCall });
}
