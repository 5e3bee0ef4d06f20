import type { Call } from "../engine/call.ts";
import type { Execution, ExecutionOptions } from "../engine/execution.ts";
import { currentScope } from "../engine/scope.ts";
import { parseAddress } from "../platform/context.ts";
import { Pass, type Stage } from "./pass.ts";
import { Checker } from "./replay/checker.ts";
import { History } from "./replay/history.ts";
import { Life } from "./runtime/life.ts";
import { RealWork, type Starter } from "./runtime/real-work.ts";
import type { Timeline } from "./runtime/timeline.ts";

interface Options extends Pick<Stage, "crashes" | "fail"> {
  replay: boolean;
  timeline: Timeline;
  taskOf(runId: string): string;
}

/** Every execution under a harness, and what is known of each journal. */
export class Passes {
  readonly realWork = new RealWork(() => this.#starter());
  readonly #byCaller = new WeakMap<object, Pass>();
  /** By journal. */
  readonly #latest = new Map<string, Pass>();
  readonly #histories = new Map<string, History>();

  constructor(private readonly options: Options) {}

  attach(execution: Execution, given: ExecutionOptions): Pass | undefined {
    // These only look something up in the function, and go no further than they must.
    if (given.dry || given.onCall) return undefined;
    const { replay, timeline, crashes, fail } = this.options;
    const pass = new Pass(execution, given, {
      checker: (outstanding) =>
        replay ? new Checker(this.#history(given), outstanding, timeline, this.realWork) : undefined,
      crashes,
      fail,
      onOver: () => {
        this.#histories.delete(given.id);
        this.#latest.delete(given.id);
      },
    });
    this.#byCaller.set(execution, pass);
    this.#latest.set(given.id, pass);
    return pass;
  }

  /** What a run's function is waiting for. */
  outstanding(journalId: string): Call[] {
    return [...(this.#latest.get(journalId)?.outstanding.values() ?? [])];
  }

  /** How far ahead of the clock `Date` is, for the code that is running. */
  get lateMs(): number {
    const scope = currentScope();
    return scope && !scope.step ? (this.#byCaller.get(scope.caller)?.lateMs ?? 0) : 0;
  }

  get inDivergenceGrace(): boolean {
    return [...this.#latest.values()].some((pass) => pass.inDivergenceGrace);
  }

  /** Whether some function is waiting for its journal, and none is in a step. */
  get onlyWaiting(): boolean {
    const doing = [...this.#latest.values()].map((pass) => pass.doing);
    return doing.includes("waiting") && !doing.includes("step");
  }

  /** New code owes nothing to the passes of the old. */
  forget(): void {
    this.#histories.clear();
  }

  onQuiet(): void {
    for (const [id, pass] of this.#latest) if (this.#histories.has(id)) pass.onQuiet();
  }

  #history({ id, context, snapshot }: ExecutionOptions): History {
    let history = this.#histories.get(id);
    if (!history?.holdsFor(snapshot)) {
      const { kind, id: runId } = parseAddress(context.address);
      history = new History(() => (kind === "run" ? this.options.taskOf(runId) : undefined));
      this.#histories.set(id, history);
    }
    return history;
  }

  #starter(): Starter | undefined {
    const life = Life.current;
    if (!life) return undefined;
    const scope = currentScope();
    const pass = scope && this.#byCaller.get(scope.caller);
    const key = scope?.step?.key;
    if (pass && key !== undefined) return { inStep: true, active: () => pass.isRunning(key) };
    // A chat's hook or action is a step with no pass around it.
    return { inStep: key !== undefined, active: () => pass?.live || life.busy };
  }
}
