import { DurableObject } from "cloudflare:workers";
import type { Write } from "../engine/journal.ts";
import { StintError } from "../engine/stint-error.ts";
import { answer } from "../platform/calls.ts";
import { Host } from "../platform/host.ts";
import type { Mail, Result, Start } from "../platform/mail.ts";
import type { Letter } from "../platform/outbox.ts";
import { traceCouriers } from "../traces/tracer.ts";
import type { Report, RunObject } from "./protocol.ts";
import { Run } from "./run.ts";
import { type RunState, statusOf } from "./state.ts";

/** One for each run. It holds the run's state, journal and timers, wherever its steps execute. */
export class StintRun extends DurableObject implements RunObject {
  readonly #host = new Host(this.ctx, {
    couriers: traceCouriers,
    dueAt: () => this.#run?.dueAt() ?? null,
    wake: () => this.#change((run) => run.wake()),
  });
  #run = this.#load();

  override alarm(): void {
    this.#host.alarm();
  }

  wake() {
    return answer(() => this.#host.alarm());
  }

  begin(letter: Letter<Start>) {
    return answer(() => this.#host.commit(() => this.#create(letter).wake()));
  }

  receive(letters: Letter<Mail>[]) {
    return answer(() => {
      for (const letter of letters) {
        if (letter.message.type === "start") this.#host.commit(() => this.#create(letter as Letter<Start>));
        if (letter.message.type === "result") this.#change((run) => run.receive(letter as Letter<Result>));
        if (letter.message.type === "cancel") this.#change((run) => run.cancel());
      }
    });
  }

  read() {
    return answer(() => this.#run && { run: this.#run.state, output: this.#host.storage.read("output") });
  }

  cancel() {
    return answer(() => this.#change((run) => run.cancel()));
  }

  claim() {
    return answer(() => (this.#run?.state.phase.is === "offered" ? this.#change((run) => run.claim()) : undefined));
  }

  commit(epoch: number, writes: Write[], cursor: number) {
    return this.#underLease(epoch, (run) => run.commit(writes, cursor));
  }

  value(epoch: number, key: string) {
    return this.#underLease(epoch, (run) => run.value(key));
  }

  release(epoch: number, report: Report) {
    return this.#underLease(epoch, (run) => run.conclude(report));
  }

  #load(): Run | undefined {
    const state = this.#host.storage.readJson<RunState>("run");
    return state && new Run(this.#host, state);
  }

  #create(letter: Letter<Start>): Run {
    this.#run ??= Run.create(this.#host, letter);
    return this.#run;
  }

  #change<T>(change: (run: Run) => T): T | undefined {
    const run = this.#run;
    return run && this.#host.commit(() => change(run));
  }

  #underLease<T>(epoch: number, change: (run: Run) => T) {
    return answer(() => {
      const run = this.#run;
      if (run?.holds(epoch)) return this.#host.commit(() => change(run));
      throw run && statusOf(run.state) === "CANCELED"
        ? new StintError("canceled", "The run was canceled.")
        : new StintError("lease_lost", "This consumer's lease on the run has ended.");
    });
  }
}
