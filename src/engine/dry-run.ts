import type { Divergence } from "./divergence.ts";
import { Execution, type ExecutionOptions } from "./execution.ts";
import type { Journal } from "./journal.ts";

export type DryRun = Pick<ExecutionOptions, "id" | "context" | "retry" | "snapshot" | "clock" | "onCall"> &
  Pick<Journal, "read">;

/** An execution that starts no call and writes nothing. It ends as `drained` once the journal has no more to give. */
export function dryExecution({ read, onCall, ...options }: DryRun): Execution {
  return new Execution({ ...options, dry: true, journal: { read, commit: async () => [] }, onIdle() {}, onCall });
}

/**
 * Whether this function would diverge from this journal. Finding that it would takes a second on `clock`, so check many
 * at once. It never settles if the function awaits, outside any call, something that never does.
 */
export async function findDivergence(
  options: DryRun,
  main: (signal: AbortSignal) => unknown,
): Promise<Divergence | undefined> {
  const execution = dryExecution(options);
  const ending = await execution.run(() => main(execution.signal));
  if (ending.type === "lost") throw ending.error;
  return ending.type === "diverged" ? ending.divergence : undefined;
}
