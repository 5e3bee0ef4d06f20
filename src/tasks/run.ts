import type { Attributes, Write } from "../engine/journal.ts";
import { preview, previewError } from "../engine/json.ts";
import { quote, StintError } from "../engine/stint-error.ts";
import { decode, type Encoded, encodeError } from "../engine/values.ts";
import { clock } from "../platform/clock.ts";
import { deployment, queue, redact } from "../platform/env.ts";
import type { Host } from "../platform/host.ts";
import type { Result, Start } from "../platform/mail.ts";
import type { Letter } from "../platform/outbox.ts";
import { Runner } from "../platform/runner.ts";
import { journalTracing, spanId } from "../traces/spans.ts";
import { Tracer } from "../traces/tracer.ts";
import { tasks } from "./definition.ts";
import { type Hint, LEASE_MS, type Lease, type Report } from "./protocol.ts";
import { RunRecord, runSpanId } from "./run-record.ts";
import { sliceOf } from "./slice.ts";
import { asOwner, type FinalStatus, newRun, type Phase, type RunState } from "./state.ts";

/** Consumers scale only between batches, and a hint can be lost. After this long, the object runs the slice itself. */
const TAKEOVER_MS = 1000;
/** A run that is pinned to consumers sends its hint again instead, ever more slowly. */
const REHINT_MS = { first: 4000, longest: 300_000 };
const MAX_LEASE_VALUE_BYTES = 4 * 1024 * 1024;

/** The life of one run: who executes it next, and what becomes of each slice. Call its methods inside a commit. */
export class Run {
  readonly #tracer: Tracer;
  readonly #record: RunRecord;
  readonly #runner: Runner;

  constructor(
    private readonly host: Host,
    state: RunState,
  ) {
    const journalId = state.runId;
    this.#tracer = new Tracer(host);
    this.#record = new RunRecord(host, this.#tracer, state, () => this.dueAt());
    const root = { journalId, path: asOwner(state).path, rootId: runSpanId(journalId) };
    this.#runner = new Runner(host, journalId, journalTracing(this.#tracer, root));
  }

  static create(host: Host, { message, value }: Letter<Start>): Run {
    const run = new Run(host, newRun(message, tasks.placeOf(message.task), clock.now()));
    host.storage.write("payload", value as Encoded);
    run.#record.update({});
    run.#record.span({ payload: preview(decode(value as Encoded)) });
    return run;
  }

  get state(): RunState {
    return this.#record.state;
  }

  dueAt(): number | null {
    const { phase } = this.state;
    if (phase.is === "done") return null;
    if (phase.is === "ready") return 0;
    if ("until" in phase) return phase.until;
    return this.#runner.dueAt(phase.is === "resting" ? phase.cursor : null);
  }

  wake(): void {
    const { phase, pinned } = this.state;
    if ((this.dueAt() ?? Number.POSITIVE_INFINITY) > clock.now()) return;

    if (this.#runner.live) {
      this.#runner.poll();
    } else if (phase.is === "offered" && pinned) {
      this.#offer(phase.hints);
    } else if (phase.is === "offered") {
      this.#record.update({ place: "object", keepsSubtasks: true });
      this.#dispatch();
    } else if (phase.is === "local" || phase.is === "leased") {
      const crashed = this.#runner.ledger.interrupt();
      if (crashed) this.#finish("CRASHED", encodeError(crashed));
      else this.#dispatch({ recovery: true });
    } else {
      this.#dispatch();
    }
  }

  receive(result: Letter<Result>): void {
    if (this.state.phase.is !== "done") this.#runner.receive(result);
  }

  cancel(): void {
    if (this.state.phase.is === "done") return;
    const error = new StintError("canceled", "The run was canceled.");
    this.#runner.stop(error);
    this.#finish("CANCELED", encodeError(error));
  }

  claim(): Lease {
    this.#begin({ is: "leased", until: clock.now() + LEASE_MS });
    this.#record.update({ epoch: this.state.epoch + 1 });
    const { ledger } = this.#runner;
    const snapshot = ledger.snapshot();
    const values = new Map<string, Encoded>();
    let room = MAX_LEASE_VALUE_BYTES;
    for (const { key, size } of snapshot.entries) {
      if (size === 0 || size > room) continue;
      values.set(key, ledger.read(key));
      room -= size;
    }
    const run = this.state;
    return { epoch: run.epoch, run, payload: this.#payload(), snapshot, values, wakeAt: ledger.wakeAt };
  }

  holds(epoch: number): boolean {
    return this.state.phase.is === "leased" && this.state.epoch === epoch;
  }

  commit(writes: Write[], cursor: number) {
    const { ledger } = this.#runner;
    ledger.commit(writes);
    // Renewing is a billed row, so a busy consumer does not do it with every step.
    const until = clock.now() + LEASE_MS;
    if (until - Number(this.dueAt()) > LEASE_MS / 5) this.#record.update({ phase: { is: "leased", until } });
    return { news: ledger.since(cursor), wakeAt: ledger.wakeAt };
  }

  value(key: string): Encoded {
    return this.#runner.ledger.read(key);
  }

  conclude(report: Report): void {
    if (report.type === "returned") {
      this.#finish("COMPLETED", report.output);
    } else if (report.type === "threw") {
      if (report.retryAt === null) this.#finish("FAILED", report.error);
      else this.#retry(report.error, report.retryAt);
    } else if (report.type === "rested") {
      this.#record.update({ phase: { is: "resting", cursor: report.cursor } });
    } else {
      this.#record.update({ phase: { is: "ready" }, ...(report.type === "unsure" && { place: "object" }) });
    }
  }

  #dispatch(options?: { recovery: boolean }): void {
    if (this.state.place === "consumer") {
      this.#offer(0);
      return;
    }
    this.#begin({ is: "local" });
    const slice = sliceOf(this.state, this.#payload());
    this.#runner.start(
      {
        ...slice,
        onWrite: () => {
          if (this.state.phase.is === "resting") this.#record.update({ phase: { is: "local" } });
        },
        onRest: (cursor) => this.conclude({ type: "rested", cursor }),
        onEnd: (ending) => this.conclude(slice.report(ending)),
      },
      options,
    );
  }

  #offer(hints: number): void {
    const { runId, pinned } = this.state;
    const patience = pinned ? Math.min(REHINT_MS.first * 2 ** hints, REHINT_MS.longest) : TAKEOVER_MS;
    this.#record.update({ phase: { is: "offered", until: clock.now() + patience, hints: hints + 1 } });
    const send = async () => queue().send({ stint: "slice", runId } satisfies Hint);
    this.host.after(() => this.host.background(send()));
  }

  #begin(phase: Phase): void {
    this.#runner.ledger.commit([]);
    this.#record.update({ phase, startedAt: this.state.startedAt ?? clock.now(), deployment: deployment() });
  }

  #retry(error: Encoded, until: number): void {
    const { runId, attempt } = this.state;
    const now = clock.now();
    this.#tracer.span({
      id: spanId(runId, "attempt", attempt),
      path: asOwner(this.state).path,
      parentId: runSpanId(runId),
      kind: "log",
      name: `Attempt ${attempt} of the run failed, and will be retried`,
      status: "error",
      startedAt: now,
      endedAt: now,
      attributes: { level: "warn", error: previewError(decode(error) as Error) },
    });
    this.#record.update({ phase: { is: "retrying", until }, attempt: attempt + 1 });
  }

  /** `value` is the output, or the error. */
  #finish(status: FinalStatus, value: Encoded): void {
    const { runId, task, parent } = this.state;
    const outcome = decode(value);
    const error = status === "COMPLETED" ? null : (outcome as Error);
    const summary = error && { name: error.name, message: redact(error.message).slice(0, 4000) };
    const attributes: Attributes = error ? { error: previewError(error) } : { output: preview(outcome) };

    this.#runner.ledger.close();
    if (!error) this.host.storage.write("output", value);
    this.#record.update({ phase: { is: "done", status }, finishedAt: clock.now(), error: summary });
    this.#record.span({ payload: preview(decode(this.#payload())), ...attributes });

    if (!parent?.awaits) return;
    const failure = error && new Error(`Task ${quote(task)} did not complete: ${error.message}`, { cause: error });
    this.host.outbox.post(parent.address, {
      message: { type: "result", ...parent.awaits, ok: !error, attributes } satisfies Result,
      value: failure ? encodeError(Object.assign(failure, { name: "SubtaskError", runId })) : value,
    });
  }

  #payload(): Encoded {
    return this.host.storage.read("payload") as Encoded;
  }
}
