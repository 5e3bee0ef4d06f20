import type { Call } from "../engine/call.ts";
import type { Ending, Execution, ExecutionOptions, Probe } from "../engine/execution.ts";
import { isSettled, type Journal, type Snapshot, type Write } from "../engine/journal.ts";
import type { Checker } from "./replay/checker.ts";
import { Life, never } from "./runtime/life.ts";

/** What a pass needs from the harness. */
export interface Stage {
  /** Undefined if replays are off. */
  checker(outstanding: ReadonlyMap<string, Call>): Checker | undefined;
  /** Whether the test wants a crash at this moment. If so, it comes in the next turn. */
  crashes(moment: "during" | "after", call: Call): boolean;
  fail(error: unknown): void;
  /** The function has ended, and will not be replayed as it was. */
  onOver(): void;
}

/**
 * Watches one execution. To force a replay it only asks the execution to drain, as a consumer does when its time is up:
 * no step is cut off, and no interruption is counted.
 */
export class Pass implements Probe {
  readonly journal: Journal;
  readonly snapshot: Snapshot;
  /** The calls that the function has made, and not yet heard back from. */
  readonly outstanding = new Map<string, Call>();
  readonly #running = new Set<string>();
  readonly #life = Life.current;
  readonly #checker: Checker | undefined;
  #halted = false;
  #ended = false;

  constructor(
    private readonly execution: Execution,
    private readonly options: ExecutionOptions,
    private readonly stage: Stage,
  ) {
    this.#checker = stage.checker(this.outstanding);
    this.snapshot = this.#checker?.view(options.snapshot) ?? options.snapshot;
    this.journal = { read: options.journal.read, commit: (writes, cursor) => this.#commit(writes, cursor) };
  }

  get live(): boolean {
    return !this.#cutOff && !this.execution.closed;
  }

  /** Whether it is waiting a moment to be sure that it has diverged. */
  get inDivergenceGrace(): boolean {
    return this.live && this.execution.divergenceGrace.pending;
  }

  /** Whether it is in a step, or else waiting for its journal, and perhaps for something unjournaled beside it. */
  get doing(): "step" | "waiting" | undefined {
    if (!this.live || this.outstanding.size === 0) return undefined;
    return this.#running.size > 0 ? "step" : "waiting";
  }

  get lateMs(): number {
    return (this.live && this.#checker?.lateMs) || 0;
  }

  get #cutOff(): boolean {
    return this.#halted || this.#life?.alive === false;
  }

  isRunning(key: string): boolean {
    return this.live && this.#running.has(key);
  }

  onCall(given: Call): Call {
    const call = this.#check((checker) => checker.onCall(given)) ?? given;
    this.outstanding.set(call.key, call);
    if ("body" in call) return { ...call, body: (step) => this.#run(call, () => call.body(step)) };
    return { ...call, decide: () => this.#run(call, () => call.decide()) };
  }

  onDeliver(key: string): void {
    this.outstanding.delete(key);
    this.#checker?.onDeliver(key);
  }

  onEnd(given: Ending): Ending {
    this.#ended = true;
    const ending = this.#check((checker) => checker.onEnd(given)) ?? given;
    if (ending.type === "returned" || ending.type === "threw" || ending.type === "diverged") this.stage.onOver();
    return ending;
  }

  onQuiet(): void {
    if (!this.#ended && !this.execution.signal.aborted) this.#check((checker) => checker.onQuiet());
  }

  async #run<T>(call: Call, work: () => T | Promise<T>): Promise<T> {
    if (this.#cutOff) return never();
    this.#running.add(call.key);
    try {
      return await work();
    } finally {
      this.#running.delete(call.key);
      if (this.live && "body" in call) this.#halted = this.stage.crashes("during", call);
      if (this.#cutOff) await never();
    }
  }

  async #commit(writes: Write[], cursor: number) {
    for (const write of writes) if (write.op === "note") this.#check((checker) => checker.onNote(write.note));
    if (this.#cutOff) return never<never>();
    const updates = await this.options.journal.commit(writes, cursor);
    for (const entry of updates) {
      const call = this.outstanding.get(entry.key);
      if (call && isSettled(entry) && this.live) this.#halted = this.stage.crashes("after", call);
    }
    // A turn's last result is recorded with the next commit, and a crash "after" it must find it there.
    if (this.#halted && this.options.context.address.startsWith("chat:")) await this.options.journal.commit([], cursor);
    if (this.#cutOff) return never<never>();
    const progressed = updates.length > 0 || writes.some(({ op }) => op === "wait");
    if (progressed && this.#checker?.wantsReplay) this.execution.drain({ gently: true });
    return updates;
  }

  /** A failure goes to the test, not to the function, which might catch it. */
  #check<T>(check: (checker: Checker) => T): T | undefined {
    if (!this.#checker || this.#cutOff) return undefined;
    try {
      return check(this.#checker);
    } catch (error) {
      this.#halted = true;
      this.stage.fail(error);
      return undefined;
    }
  }
}
