import type { ModelStepCall } from "../../ai/model-steps.ts";
import type { Call } from "../../engine/call.ts";
import type { Ending } from "../../engine/execution.ts";
import { isSettled, type Note, type Snapshot } from "../../engine/journal.ts";
import { BARE_IO } from "../../platform/bare-io.ts";
import type { Chain, RealWork } from "../runtime/real-work.ts";
import type { Timeline } from "../runtime/timeline.ts";
import { difference, divergence, fingerprint, ReplayError, unorderedCalls } from "./divergence.ts";
import type { History } from "./history.ts";
import { inputOf } from "./inputs.ts";

/** When a call was made, and after what real work, if any. */
interface Moment {
  chain: Chain | undefined;
  callback: number;
}

/** Holds one pass to its journal's history. Its methods throw a `ReplayError`. */
export class Checker {
  readonly #owed: Set<string>;
  readonly #number: number;
  readonly #lengthAtStart: number;
  /** The pass only checks what the one before it returned. */
  readonly #last: boolean;
  /** The latest call of each name that took its key from the count. */
  readonly #counted = new Map<string, Moment>();

  constructor(
    private readonly history: History,
    private readonly outstanding: ReadonlyMap<string, Call>,
    private readonly timeline: Timeline,
    private readonly realWork: RealWork,
  ) {
    this.#owed = history.expected();
    this.#number = history.passes++;
    this.#lengthAtStart = history.length;
    this.#last = history.output !== undefined;
  }

  /** A real replay comes later than the pass before. This one is told so, or code that reads the time would get by. */
  get lateMs(): number {
    return this.#owed.size > 0 || this.#last ? this.#number : 0;
  }

  get wantsReplay(): boolean {
    return this.#owed.size === 0 && !this.#last && this.history.outgrew(this.#lengthAtStart);
  }

  /** The last pass sees the losers of races as waits, so that it does not start them again. */
  view(snapshot: Snapshot): Snapshot {
    if (!this.#last) return snapshot;
    const entries = snapshot.entries.map((entry) =>
      isSettled(entry) ? entry : { ...entry, state: "waiting" as const },
    );
    return { ...snapshot, entries };
  }

  onCall(call: Call): Call {
    const { history } = this;
    // A replay gets a stream all at once, and a retry gets another, so what a live one sets off need not recur.
    const duringStream = history.loose && [...this.outstanding.values()].some(isStream);
    if (!this.timeline.inTurn) history.loose = true;
    this.#checkName(call.key);
    const known = history.has(call.key);
    const first = history.take(call, inputOf(call), this.#owed);
    if (!known && !duringStream) history.require(call.key);
    if (isStream(call)) history.loose = true;
    // So that `lateMs` does not move the end of a wait.
    return call.kind === "wait" ? first : call;
  }

  /** A pass warns once of each place that does I/O outside a step. So a second warning means that it was repeated. */
  onNote({ id, name }: Note): void {
    if (!id.startsWith(BARE_IO)) return;
    if (this.history.bareIo.has(id))
      throw new ReplayError(`A replay of ${this.history.subject} repeated its I/O. ${name}`);
    this.history.bareIo.add(id);
  }

  onDeliver(key: string): void {
    this.history.delivered(key);
  }

  /** Returns the ending for the host. The first return is held back, for one more replay. */
  onEnd(ending: Ending): Ending {
    const { history } = this;
    if (ending.type === "diverged") {
      const { instead } = ending;
      this.#requireCaughtUp(
        !instead ? "stopped" : instead.type === "threw" ? describeThrow(instead.error) : "returned",
      );
    }
    if (ending.type === "threw") {
      const thrown = describeThrow(ending.error);
      this.#requireCaughtUp(thrown);
      if (this.#last) throw divergence(history.subject, `${thrown} where it had returned before.`);
    }
    if (ending.type !== "returned") return ending;

    this.#requireCaughtUp("returned");
    const output = fingerprint(ending.value);
    if (history.output === undefined) {
      history.output = output;
      return history.length > 0 ? { type: "drained" } : ending;
    }
    if (history.output === output || !history.comparesOutput) return ending;
    throw divergence(history.subject, `returned another output.${difference(history.output, output)}`);
  }

  /** Nothing more is going to happen at the present time. */
  onQuiet(): void {
    this.#requireCaughtUp("stopped");
    if (this.#last) throw divergence(this.history.subject, "was left waiting where it had returned before.");
  }

  #requireCaughtUp(did: string): void {
    const [next] = this.#owed;
    if (next === undefined) return;
    throw divergence(this.history.subject, `${did} where it had called ${this.history.describe(next)} before.`);
  }

  /** Two calls of one name must be in an order that no fetch or timer can change. */
  #checkName(key: string): void {
    const name = /^(.*)#\d+$/s.exec(key)?.[1];
    if (name === undefined) return;
    const now = { chain: this.realWork.current, callback: this.realWork.callback };
    const earlier = this.#counted.get(name);
    this.#counted.set(name, now);
    if (!earlier || !now.chain || now.chain === earlier.chain) return;
    // The wait that led here was under way before the other call was made, so it might as well have ended first.
    if (now.chain.since < earlier.callback) throw unorderedCalls(this.history.subject, name);
  }
}

function describeThrow({ name, message }: Error): string {
  return `threw "${name}: ${message}"`;
}

function isStream(call: Call): boolean {
  return call.kind === "llm" && (call as ModelStepCall).streams;
}
