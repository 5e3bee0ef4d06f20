import type { Call, StepCall } from "./call.ts";
import type { Clock } from "./clock.ts";
import type { Entry } from "./journal.ts";

/** How long a function that threw waits for a step that has an `undo`, which needs the step's result. */
const GRACE_MS = 30_000;

export function hasUndo(call: Call): call is StepCall & Required<Pick<StepCall, "undo">> {
  return "undo" in call && call.undo !== undefined;
}

/** Whether its step took effect, or was cut off and may have, and has not been taken back. */
export function awaitsUndo({ marks, state }: Entry): boolean {
  return marks?.undo === "due" && (state === "succeeded" || state === "running");
}

/** Where it stands among the completions, for a replay. */
export function orderOf({ marks, seq }: Entry): number {
  return marks?.place ?? seq ?? Number.POSITIVE_INFINITY;
}

/** A finished call, to be made again. It keeps its place, so what came after it replays as it did. */
export function toRedo(entry: Entry): Entry {
  const { undo, redone = 0 } = entry.marks ?? {};
  return { ...entry, marks: { undo: undo && "due", redone: redone + 1, place: orderOf(entry) } };
}

/** Lets steps that have an `undo` finish after the function has thrown, so that they can be taken back. */
export class UndoGrace {
  #cancel: (() => void) | undefined;
  #over = false;

  constructor(
    private readonly clock: Clock,
    private readonly onOver: () => void,
  ) {}

  covers(call: Call): boolean {
    if (this.#over || !hasUndo(call)) return false;
    this.#cancel ??= this.clock.after(GRACE_MS, () => {
      this.#over = true;
      this.onOver();
    });
    return true;
  }

  close(): void {
    this.#cancel?.();
  }
}
