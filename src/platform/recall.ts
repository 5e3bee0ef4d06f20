import type { Call } from "../engine/call.ts";
import { dryExecution } from "../engine/dry-run.ts";
import type { Execution, ExecutionOptions } from "../engine/execution.ts";
import type { Ledger } from "../engine/ledger.ts";
import { clock, within } from "./clock.ts";

const RECALL_LIMIT_MS = 5000;

interface Search {
  main(signal: AbortSignal): unknown;
  onCall?(call: Call): void;
}

/**
 * Gets back something that lives only in the user's code, such as an approver function, by replaying that code until
 * it turns up. Nothing is written, so no step can start.
 */
export function recall<T>(
  ledger: Ledger,
  identity: Pick<ExecutionOptions, "id" | "owner" | "retry">,
  search: (found: (value: T) => void) => Search,
): Promise<T> {
  const { promise, resolve, reject } = Promise.withResolvers<T>();
  const { main, onCall } = search((value) => {
    execution.close();
    resolve(value);
  });
  const notFound = () =>
    reject(new Error("A replay no longer gets that far. Has a deploy changed the code before it?"));
  const execution: Execution = dryExecution({
    ...identity,
    snapshot: ledger.snapshot(),
    clock,
    read: async (key) => ledger.read(key),
    onCall,
  });
  void execution.run(() => main(execution.signal)).then(notFound);
  return within(RECALL_LIMIT_MS, () => promise).finally(() => execution.close());
}
