import { Activities } from "./activities.ts";
import { attempt, type Call, decide, identityOf, refuseRerun, type StepCall } from "./call.ts";
import type { Clock } from "./clock.ts";
import { asError } from "./errors.ts";
import { deriveId } from "./ids.ts";
import { type Attributes, type Entry, isSettled, type Journal, type Snapshot, type Write } from "./journal.ts";
import type { RetryPolicy } from "./retry.ts";
import { type Activity, type Caller, counter, inScope, type StepScope } from "./scope.ts";
import { quote, StintError } from "./stint-error.ts";
import { decode, type Encoded } from "./values.ts";
import { Writer } from "./writer.ts";

export const MAX_ENTRIES = 50_000;
const MAX_LOG_LINES = 10_000;

export interface ExecutionOptions {
  id: string;
  owner: unknown;
  journal: Journal;
  snapshot: Snapshot;
  clock: Clock;
  retry: RetryPolicy;
  /**
   * Only waits are outstanding. The host may drop the execution now, or keep it and `poll`. Idleness is `certain`
   * unless the last thing that happened was a delivery, after which the function may be awaiting anything.
   */
  onIdle(certain: boolean): void;
}

export type Ending =
  | { type: "returned"; value: unknown }
  /** `recorded` means that the error came from the journal, so a replay would only throw it again. */
  | { type: "threw"; error: Error; recorded: boolean }
  | { type: "drained" }
  | { type: "lost"; error: Error };

interface Asked {
  call: Call;
  /** Kept from our own write, to save reading it back. */
  value?: Encoded;
  settle(ok: boolean, value: unknown): void;
}

/**
 * One pass of a function over its journal. Recorded calls return their recorded results; the rest run and are recorded.
 *
 * The rule that makes every pass take the same path: wait one macrotask, so the function has gone as far as it can,
 * then deliver the lowest-numbered completion that it has asked for. An entry that nobody asks for blocks nothing.
 */
export class Execution implements Caller {
  readonly #entries: Map<string, Entry>;
  readonly #keys = new Set<string>();
  readonly #count = counter();
  readonly #asked = new Map<string, Asked>();
  /** Completions to deliver, highest number first. */
  readonly #ready: Entry[] = [];
  #toStart: Asked[] = [];
  readonly #running = new Map<AbortController, Call>();
  readonly #recordedErrors = new WeakSet<object>();
  readonly #activities: Activities;
  readonly #writer: Writer;
  readonly #controller = new AbortController();
  readonly #ending = Promise.withResolvers<Ending>();
  #outcome: Ending | undefined;
  #state: "open" | "draining" | "closed" = "open";
  #ticking = false;
  #askedLast = false;
  #logLines = 0;

  constructor(private readonly options: ExecutionOptions) {
    const { snapshot, journal, clock } = options;
    this.#entries = new Map(snapshot.entries.map((entry) => [entry.key, entry]));
    this.#activities = new Activities(clock, () => this.#schedule());
    this.#writer = new Writer(
      journal,
      snapshot.entries.reduce((cursor, entry) => Math.max(cursor, entry.seq ?? 0), 0),
      (news) => this.#hear(news),
      (error) => this.#end({ type: "lost", error: asError(error) }),
    );
  }

  get id(): string {
    return this.options.id;
  }

  get owner(): unknown {
    return this.options.owner;
  }

  get clock(): Clock {
    return this.options.clock;
  }

  get retry(): RetryPolicy {
    return this.options.retry;
  }

  get signal(): AbortSignal {
    return this.#controller.signal;
  }

  get #closed(): boolean {
    return this.#state === "closed";
  }

  /** The number of the last completion heard of. */
  get cursor(): number {
    return this.#writer.cursor;
  }

  /** Never awaits `main` itself, which does not settle if it is suspended. Nor does this, after `close`. */
  run(main: () => unknown): Promise<Ending> {
    const finish = (outcome: Ending) => {
      this.#outcome ??= outcome;
      this.#schedule();
    };
    inScope({ caller: this }, async () => main()).then(
      (value) => finish({ type: "returned", value }),
      (error) => finish({ type: "threw", error: asError(error), recorded: this.#isRecorded(error) }),
    );
    return this.#ending.promise;
  }

  /** Asks the journal for news: timers that are due, and subtasks that ended. */
  poll(): void {
    void this.#writer.send();
  }

  drain(): void {
    if (this.#state === "open") this.#state = "draining";
    this.#schedule();
  }

  /** Fences the function off: it can write nothing more, and its calls never settle. A reason also aborts `signal`. */
  close(reason?: Error): void {
    if (this.#closed) return;
    this.#state = "closed";
    this.#writer.close();
    this.#activities.release();
    for (const controller of this.#running.keys()) controller.abort(reason);
    if (reason) this.#controller.abort(reason);
  }

  takeKey(name: string, explicit?: string): string {
    const key = explicit ?? `${name}#${this.#count(name)}`;
    const taken = this.#keys.has(key);
    this.#keys.add(key);
    if (!taken) return key;
    throw new StintError("invalid_call", `The key ${quote(key)} is used twice. Give each durable call its own key.`);
  }

  has(key: string): boolean {
    return this.#entries.has(key);
  }

  open(): Activity {
    return this.#activities.open();
  }

  call<T>(call: Call, activity?: Activity): Promise<T> {
    const refusal = this.#refuse(call);
    if (refusal) return Promise.reject(refusal);

    const { promise, resolve, reject } = Promise.withResolvers<T>();
    promise.catch(() => {}); // a failure that nobody awaits is not a crash
    const leave = activity?.enter();
    const settle = (ok: boolean, value: unknown) => {
      leave?.();
      (ok ? resolve : reject)(value as T);
    };
    this.#asked.set(call.key, { call, settle });
    this.#askedLast = true;
    this.#route(call.key);
    return promise;
  }

  log(message: string, attributes: Attributes, step?: StepScope): void {
    const ordinal = step ? undefined : this.#count("\0log") + 1;
    if (ordinal !== undefined && ordinal <= this.options.snapshot.logged) return;
    if (++this.#logLines > MAX_LOG_LINES) return;

    const id = step ? `${step.key}@${step.attempt}:${step.count("\0log")}` : String(ordinal);
    const within = step ? { key: step.key, attempt: step.attempt } : null;
    void this.#writer.send({ op: "log", line: { id, within, at: this.clock.now(), message, attributes }, ordinal });
  }

  flag(key: string, message: string): void {
    const within = { key, attempt: this.#entries.get(key)?.attempts ?? 0 };
    const line = { id: `${key}!`, within, at: this.clock.now(), message, attributes: { level: "warn" } };
    void this.#writer.send({ op: "log", line });
  }

  #refuse({ key, kind }: Call): StintError | undefined {
    const entry = this.#entries.get(key);
    if (entry && entry.kind !== kind) {
      const message = `The journal holds a ${entry.kind} under the key ${quote(key)}, but the code now asks for a ${kind}. Give the new call another name or key.`;
      return new StintError("journal_mismatch", message);
    }
    if (!entry && this.#keys.size > MAX_ENTRIES) {
      return new StintError(
        "limit_exceeded",
        `A run makes at most ${MAX_ENTRIES} durable calls. Split it into subtasks.`,
      );
    }
    return undefined;
  }

  #isRecorded(error: unknown): boolean {
    return error instanceof Error && [error, error.cause].some((link) => this.#recordedErrors.has(link as object));
  }

  #hear(news: Entry[]): void {
    for (const entry of news) {
      this.#entries.set(entry.key, entry);
      if (entry.state === "ready" || isSettled(entry)) this.#route(entry.key);
    }
    this.#schedule();
  }

  #route(key: string): void {
    const asked = this.#asked.get(key);
    const entry = this.#entries.get(key);
    if (!asked) return;
    if (entry && isSettled(entry)) {
      const index = this.#ready.findLastIndex((other) => Number(other.seq) > Number(entry.seq));
      this.#ready.splice(index + 1, 0, entry);
    } else if (entry?.state !== "waiting" && entry?.state !== "backoff") {
      this.#toStart.push(asked);
    }
    this.#schedule();
  }

  #schedule(): void {
    if (this.#ticking || this.#closed) return;
    this.#ticking = true;
    this.clock.after(0, async () => {
      const delivered = await this.#deliver().catch((error) => this.#end({ type: "lost", error: asError(error) }));
      this.#ticking = false;
      if (delivered) this.#schedule();
      else if (!this.#closed) this.#advance();
    });
  }

  async #deliver(): Promise<boolean> {
    if (this.#state !== "open" || this.#outcome || this.#ready.length === 0 || this.#activities.holds()) return false;
    const entry = this.#ready.pop() as Entry;
    const asked = this.#asked.get(entry.key) as Asked;
    const bytes = asked.value ?? (entry.size > 0 ? await this.options.journal.read(entry.key) : undefined);
    if (this.#closed) return false;

    const [ok, value] = this.#open(entry, bytes);
    if (!ok) this.#recordedErrors.add(value as object);
    this.#asked.delete(entry.key);
    this.#askedLast = false;
    asked.settle(ok, value);
    return true;
  }

  #open(entry: Entry, bytes: Encoded | undefined): [ok: boolean, value: unknown] {
    try {
      return [entry.state === "succeeded", bytes && decode(bytes)];
    } catch (error) {
      return [false, error];
    }
  }

  /** With nothing to deliver, the replay has caught up: starts new work, or notices that there is none. */
  #advance(): void {
    if (this.#outcome) {
      // A trigger that was not awaited still counts. Everything else outstanding is a race's loser.
      this.#start(this.#toStart.filter(({ call }) => call.kind === "trigger"));
      const triggering = [...this.#running.values()].some((call) => call.kind === "trigger");
      if (!triggering && !this.#writer.busy) this.#end(this.#outcome);
      return;
    }
    if (this.#state === "open") this.#start(this.#toStart);
    if (this.#running.size > 0 || this.#writer.busy) return;

    if (this.#state === "draining") this.#end({ type: "drained" });
    else if (this.#asked.size > 0 && this.#ready.length === 0 && !this.#activities.working) {
      this.options.onIdle(this.#askedLast);
    }
  }

  #start(batch: Asked[]): void {
    this.#toStart = [];
    for (const asked of batch) void this.#perform(asked);
  }

  async #perform(asked: Asked): Promise<void> {
    const { call } = asked;
    const controller = new AbortController();
    this.#running.set(controller, call);
    const write =
      "body" in call
        ? await this.#attempt(call, controller)
        : await inScope({ caller: this, step: this.#stepScope(call.key, 0, controller) }, () => decide(call));
    if (write.op === "settle") asked.value = write.value;
    this.#running.delete(controller);
    void this.#writer.send(write);
  }

  async #attempt(call: StepCall, controller: AbortController): Promise<Write> {
    const entry = this.#entries.get(call.key);
    const refusal = refuseRerun(call, entry);
    if (refusal) return refusal;

    const step = this.#stepScope(call.key, (entry?.attempts ?? 0) + 1, controller);
    await this.#writer.send({ op: "attempt", ...identityOf(call), attempt: step.attempt });
    const body = async () => {
      controller.signal.throwIfAborted();
      return inScope({ caller: this, step }, () => call.body(step));
    };
    return attempt(call, body, controller, entry?.failures ?? 0, this.clock);
  }

  #stepScope(key: string, attempt: number, { signal }: AbortController): StepScope {
    return { key, attempt, signal, idempotencyKey: deriveId("step", this.id, key), count: counter() };
  }

  #end(ending: Ending): void {
    if (this.#closed) return;
    if (ending.type === "returned" || ending.type === "threw") {
      this.close(new StintError("canceled", "The function that started this work has ended."));
    } else {
      // If it will be replayed, this pass must not see an abort: its catch blocks would act on something untrue.
      const canceled = ending.type === "lost" && ending.error instanceof StintError && ending.error.code === "canceled";
      this.close(canceled ? ending.error : undefined);
    }
    this.#ending.resolve(ending);
  }
}
