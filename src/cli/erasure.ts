import type { Erasure } from "../client/index.ts";
import { count } from "./format.ts";
import { stdout } from "./terminal.ts";
import { table } from "./views.ts";

export function printErasure({ id, finishing, unchecked }: Erasure): void {
  stdout.line(`Erased ${id}.`);
  if (finishing.length > 0) {
    stdout.line(
      "These runs were not awaited, so they go on. Each is erased when it ends. `stint runs delete` stops one now.",
    );
    table(finishing.map((run) => ({ ID: run.id, TASK: run.taskIdentifier, "ERASED BY": run.eraseBy })));
  }
  if (unchecked > 0) stdout.line(`${count(unchecked, "more subtask")} may also go on until then.`);
}
