import type { Call } from "../../engine/call.ts";
import { isSettled, type Snapshot } from "../../engine/journal.ts";
import { difference, divergence } from "./divergence.ts";
import type { Input } from "./inputs.ts";

/** Every replay starts from the top, so replaying a long journal after each step would take quadratic time. */
const EVERY_STEP_UP_TO = 100;

/** What the passes over one journal have done so far, and so what the next must do. */
export class History {
  passes = 0;
  /** What the function returned, while a last replay checks it. */
  output: string | undefined;
  /** Whether real time had a say in the order of its calls, so that a replay may rightly make them in another. */
  loose = false;
  /** The warnings about I/O outside a step. */
  readonly bareIo = new Set<string>();
  /** By key, as each was first made. */
  readonly #calls = new Map<string, { call: Call; input: Input | undefined }>();
  readonly #required: string[] = [];
  readonly #delivered = new Set<string>();

  /** `task` gives nothing for a chat's response. */
  constructor(private readonly task: () => string | undefined) {}

  /** Stint's own tasks may return what the AI SDK makes up, such as the ids in a subagent's message. */
  get comparesOutput(): boolean {
    return !this.task()?.startsWith("$");
  }

  /** Whose function it is, for an error. */
  get subject(): string {
    const task = this.task();
    if (task === undefined) return "the agent's response";
    return task.startsWith("$agent:") ? `agent "${task.slice("$agent:".length)}"` : `task "${task}"`;
  }

  get length(): number {
    return this.#calls.size;
  }

  /** The keys that a new pass must ask for, in order. */
  expected(): Set<string> {
    return new Set(this.#required);
  }

  /** Whether a pass that began when the history had this length has gone far enough to be replayed. */
  outgrew(length: number): boolean {
    return this.length <= EVERY_STEP_UP_TO || this.length >= length * 1.5;
  }

  /** False once a retry of the run has reopened a call, after which the function may rightly take another path. */
  holdsFor({ entries }: Snapshot): boolean {
    return entries.every((entry) => isSettled(entry) || !this.#delivered.has(entry.key));
  }

  delivered(key: string): void {
    this.#delivered.add(key);
  }

  /** Notes a call, or checks it against the first time. `owed` is what its pass has still to ask for. Returns the call as first made. */
  take(call: Call, input: Input | undefined, owed: Set<string>): Call {
    const [next] = owed;
    if (next !== undefined && next !== call.key && !this.loose) {
      throw divergence(this.subject, `called ${describe(call)} where it had called ${this.describe(next)} before.`);
    }
    owed.delete(call.key);

    const first = this.#calls.get(call.key);
    if (!first && this.output !== undefined && !this.loose) {
      throw divergence(this.subject, `called ${describe(call)} where it had returned before.`);
    }
    if (first?.input && input && first.input.text !== input.text) {
      const what = `gave ${describe(call)} another ${input.what}.${difference(first.input.text, input.text)}`;
      throw divergence(this.subject, what);
    }
    if (!first) this.#calls.set(call.key, { call, input });
    return first?.call ?? call;
  }

  require(key: string): void {
    this.#required.push(key);
  }

  has(key: string): boolean {
    return this.#calls.has(key);
  }

  describe(key: string): string {
    return describe(this.#calls.get(key)?.call as Call);
  }
}

export function describe({ kind, key }: Call): string {
  return `the ${kind === "llm" ? "model step" : kind} ${JSON.stringify(key)}`;
}
