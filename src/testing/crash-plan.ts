import type { Call } from "../engine/call.ts";
import { StintError } from "../engine/stint-error.ts";

/** Names a step, a tool or a subtask, or gives a key such as `"search#1"`. `"model"` is any model call. */
export type CrashPoint = (
  | {
      /** Once its body has run, before the result is recorded. */
      during: string;
    }
  | {
      /** Once its result is recorded, before the function hears of it. */
      after: string;
    }
) & {
  /** How many times to crash there. Default 1. */
  times?: number;
};

/** A crash that is waiting for its moment. */
export class CrashPlan {
  readonly #moment: "during" | "after";
  readonly #name: string;
  readonly #seen = new Set<string>();
  #left: number;
  #hit = false;

  constructor(point: CrashPoint) {
    const { during, after, times = 1, ...unknown } = point as Partial<Record<"during" | "after", string> & CrashPoint>;
    const name = during ?? after;
    const valid = Number.isInteger(times) && times > 0 && !(during && after) && Object.keys(unknown).length === 0;
    if (typeof name !== "string" || !valid) {
      const message = `${JSON.stringify(point)} is not a place to crash. Use { during: "name" } or { after: "name" }, with an optional whole number of times.`;
      throw new StintError("invalid_call", message);
    }
    this.#moment = during === undefined ? "after" : "during";
    this.#name = name;
    this.#left = times;
  }

  /** Whether to crash now. */
  strikes(moment: "during" | "after", { kind, name, key }: Call): boolean {
    // A verdict carries the name of the tool that it is about, as does the approval that a run waits for.
    if (moment !== this.#moment || kind === "verdict" || (kind === "approval" && key.endsWith("!"))) return false;
    const names = [kind === "llm" ? "model" : name, key];
    this.#seen.add(names[0] as string);
    if (this.#left === 0 || !names.includes(this.#name)) return false;
    this.#left--;
    this.#hit = true;
    return true;
  }

  /** A test that never crashed would pass, and prove nothing. */
  requireHit(): void {
    if (this.#hit) return;
    const seen = [...this.#seen].map((name) => JSON.stringify(name)).join(", ") || "none";
    const message = `There was no crash ${this.#moment} ${JSON.stringify(this.#name)}, because the work did not get there. Check the name, or let the action go further. The places that it passed: ${seen}.`;
    throw new StintError("invalid_call", message);
  }
}
