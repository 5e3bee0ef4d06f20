import type { ApprovalRequest } from "../ai/approval-wait.ts";
import { capabilities } from "../capability/capability.ts";
import type { Attributes, Effect } from "../engine/journal.ts";
import { preview, previewError } from "../engine/json.ts";
import { quote, StintError } from "../engine/stint-error.ts";
import { awaitsUndo } from "../engine/undo.ts";
import { decode, type Encoded, encodeError, encodeTrusted } from "../engine/values.ts";
import { clock } from "../platform/clock.ts";
import type { Watcher } from "../platform/context.ts";
import type { Host } from "../platform/host.ts";
import { JournalStore } from "../platform/journal-store.ts";
import type { Result, Watch } from "../platform/messages.ts";
import type { Envelope } from "../platform/outbox.ts";
import { retentionMs } from "../platform/retention.ts";
import { redact } from "../platform/secrets.ts";
import { type Outcome, tellWatchers, watch } from "../platform/watchers.ts";
import type { TraceMessage } from "../traces/events.ts";
import { Tracer } from "../traces/tracer.ts";
import { adoptFrom, EARLIER, eraseChildren, keepLatestChildren } from "./children.ts";
import { defaultPlace, tasks } from "./definition.ts";
import { type Erasure, graceEnd, LEAST_TIME_MS } from "./erasure.ts";
import { Feed, type FeedMessage } from "./feed.ts";
import { storeJournal } from "./forking.ts";
import { hasSameCode } from "./holding.ts";
import { fireHooks, hooksTask } from "./hooks.ts";
import { onRunners } from "./pooling.ts";
import type { RunSockets } from "./presence.ts";
import { ProgressRelay } from "./progress.ts";
import type { Fork, RunView, StartEnvelope } from "./protocol.ts";
import { isRepeat, isRetryable, retryHazard } from "./retrying.ts";
import { Run } from "./run.ts";
import { RunApprovals } from "./run-approvals.ts";
import { type FinalStatus, hasEnded, isFailure, newRun, type RunState, startingAt, statusOf } from "./state.ts";

/** A run and all that is kept with it: its content, approvals, live feed, watchers and children. Call inside a commit. */
export class StoredRun {
  readonly run: Run;
  readonly approvals: RunApprovals;
  readonly feed: Feed;
  readonly #progress: ProgressRelay;

  constructor(
    private readonly host: Host,
    sockets: RunSockets,
    state: RunState,
  ) {
    const tracer = Tracer.of(host);
    this.run = new Run(host, tracer, state, {
      effect: (effect) => this.#effect(effect),
      abandon: (entry) => entry.kind === "approval" && this.approvals.abandon(entry),
      onStatus: () => {
        this.feed.announce();
        this.approvals.onStatus();
      },
      isPresent: (claimant) => sockets.isPresent(claimant),
      onContinue: () => this.#continued(),
      onFinish: (status, value, revived) => this.#finished(status, value, revived),
    });
    this.approvals = new RunApprovals(host, tracer, this.run, () => this.feed.announce());
    this.#progress = new ProgressRelay(host, state.parent?.shownIn);
    this.feed = new Feed(host, sockets.followers, this.run.record, () => this.view());
  }

  static create(host: Host, sockets: RunSockets, envelope: StartEnvelope | Fork): StoredRun {
    const { message, value } = envelope;
    if ("entries" in envelope) storeJournal(new JournalStore(host.storage), envelope);
    const task = tasks().version(message.task, message.version);
    const state = newRun(message, message.runOn ?? task?.runOn ?? defaultPlace(), clock.now());
    const stored = new StoredRun(host, sockets, { ...state, ...onRunners(state, task) });
    host.storage.write("payload", value);
    if (message.options.metadata) host.storage.writeJson("metadata", message.options.metadata);
    stored.run.record.update({});
    stored.#span({});
    stored.#started();
    const { forkedFrom: source } = message;
    if (source) stored.run.record.log("fork", `Forked from ${source.runId}, at ${quote(source.key)}`);
    return stored;
  }

  /** When its retention ends, or its grace. */
  get eraseAt(): number | null {
    const { finishedAt, ephemeral, grace } = this.run.state;
    if (grace) return grace.awaitsHooks ? grace.by : (finishedAt ?? grace.by);
    return finishedAt === null ? null : finishedAt + (ephemeral ? 0 : retentionMs());
  }

  view(): RunView {
    return { run: this.run.state, metadata: this.feed.metadata, pendingApprovals: this.approvals.pending() };
  }

  watch(watcher: Watcher): void {
    watch(this.host, watcher, this.run.state.phase.is === "done" ? this.#outcome() : undefined);
  }

  receive(result: Envelope<Result>): void {
    const { grace } = this.run.state;
    if (grace && result.message.journalId === hooksTask.id) this.run.record.update({ grace: { by: grace.by } });
    else this.run.receive(result);
  }

  cancel(): void {
    this.#retryOnceUndone(false);
    this.run.end("CANCELED", new StintError("canceled", "The run was canceled."));
  }

  /** Its parent has been retried. Forcing that was a judgement of the parent's work, not of this run's. */
  revive(idempotencyKey?: string): void {
    // A bulk action gives both the same key, and may reach either first.
    if (isRepeat(this.run.state, { idempotencyKey })) return;
    this.#retryOnceUndone(true);
    if (!isRetryable(this.run.state)) return;
    const hazard = retryHazard(this.run);
    if (hazard) this.run.record.warn("revival", `This run was not retried with its parent. ${hazard}`);
    else this.retry(idempotencyKey);
  }

  /** Goes on from where it failed. Each subtask that it waits for again does the same. */
  retry(idempotencyKey?: string): void {
    const { record, ledger, state } = this.run;
    if (state.phase.is !== "done") return;
    ledger.reopen(state.phase.culprit, { sameCode: hasSameCode(state) });
    const { startAt = 0, ttlMs } = state.options;
    record.update({
      ...startingAt(startAt, startAt > clock.now() ? ttlMs : undefined, clock.now()),
      retriedWith: idempotencyKey,
      attempt: 1,
      underWay: false,
      revivals: state.revivals + 1,
      activeMs: 0,
      finishedAt: null,
      error: null,
    });
    this.#span({});
    this.#started(state.phase.status === "CANCELED");
  }

  /** Accepts the path that a held run's code now takes. */
  resume(): void {
    const { record, ledger, state } = this.run;
    if (state.phase.is !== "held") return;
    const { amendments } = state.phase.divergence;
    ledger.commit([{ op: "amend", amendments }]);
    for (const key of amendments.replaced ?? []) this.approvals.withdraw(key);
    record.update({ phase: { is: "ready" }, heldFor: undefined });
  }

  deployed(): void {
    if (!hasEnded(this.run.state)) this.#started();
  }

  reschedule(time: number): void {
    const { record, state } = this.run;
    record.update({
      ...startingAt(time, state.options.ttlMs, clock.now()),
      options: { ...state.options, startAt: time },
    });
  }

  /** A run stands for its idempotency key unless it failed, and for its debounce key until its time has come. */
  absorb({ message: { runId, options }, value }: StartEnvelope): boolean {
    const receipt = `absorbed/${runId}`;
    if (options.exactlyOnce && this.host.storage.read(receipt)) return true;
    const { state } = this.run;
    const { debounce, startAt } = options;
    const stands = debounce
      ? state.phase.is === "delayed" && state.phase.until > clock.now()
      : !isFailure(statusOf(state));
    if (!stands) return false;
    if (options.exactlyOnce) this.host.storage.writeJson(receipt, true);
    if (!state.shared) this.run.record.update({ shared: true });
    if (debounce)
      this.reschedule(Math.min(Number(startAt), state.options.debounce?.latestAt ?? Number.POSITIVE_INFINITY));
    if (debounce?.trailing) {
      this.host.storage.write("payload", value);
      this.#started();
    }
    return true;
  }

  /** Until when its idempotency key must still turn triggers away, though the run itself be erased. */
  get keyHeldUntil(): number {
    const { options, createdAt } = this.run.state;
    return options.key && !options.debounce && !isFailure(statusOf(this.run.state))
      ? createdAt + options.key.keepMs
      : 0;
  }

  /** Call before `erase`. If it has steps to undo, cancels it and returns true: it is then erased when it has ended. */
  staysToUndo(by = graceEnd()): boolean {
    const { state, ledger, record } = this.run;
    const now = clock.now();
    if (state.phase.is === "done" || (state.phase.is === "undoing" && by <= now)) return false;
    if (state.phase.is !== "undoing" && !ledger.snapshot().entries.some(awaitsUndo)) return false;
    record.update({ ephemeral: true, grace: { by: by > now ? by : now + LEAST_TIME_MS } });
    this.cancel();
    return true;
  }

  /** Stops the run, and removes what it stored and traced. At the end of retention, subtasks keep their own time. */
  erase({ subtasks, by }: { subtasks: boolean; by?: number }): Erasure | undefined {
    const { storage } = this.host;
    // First, so that the hooks for the cancel below still run.
    const erasure = subtasks ? eraseChildren(this.host, this.run.record.context.address, by) : undefined;
    // Those hooks are runs, which hold its auth, its clientData and the input of its approvals.
    this.run.record.update({ ephemeral: true, grace: undefined });
    this.cancel();
    for (const { onRunErase } of capabilities()) onRunErase?.(this.#forHooks());
    storage.takeAll("child");
    new JournalStore(storage).clear();
    for (const name of ["payload", "output", "error", EARLIER]) storage.delete(name);
    this.approvals.store.clear();
    this.feed.erase();
    this.run.record.erase();
    if (subtasks) for (const { onDelete } of capabilities()) onDelete?.(`run:${this.run.state.runId}`, this.host);
    return erasure;
  }

  #retryOnceUndone(retry: boolean): void {
    const { phase } = this.run.state;
    if (phase.is === "undoing") this.run.record.update({ phase: { ...phase, retry } });
  }

  #forHooks() {
    const { state, record } = this.run;
    return { host: this.host, context: record.context, task: { id: state.task, version: state.version } };
  }

  #started(wasCanceled = false): void {
    const payload = () => decode(this.run.payload);
    const triggeredAt = this.run.state.order;
    for (const { onRunStart } of capabilities())
      onRunStart?.({ ...this.#forHooks(), payload, triggeredAt, wasCanceled });
  }

  #continued(): void {
    const { record, state } = this.run;
    this.#started();
    this.approvals.store.clear();
    this.feed.continue();
    keepLatestChildren(this.host.storage);
    record.log("continued", `Continued as generation ${state.generation}`, {
      level: "info",
      generation: Number(state.generation),
      payload: preview(decode(this.run.payload), "payload"),
    });
  }

  #effect(effect: Effect): void {
    const { message, value } = effect;
    const sent = message as ApprovalRequest | FeedMessage | TraceMessage | { type: "progress" };
    adoptFrom(this.host.storage, effect);
    if (sent.type === "progress") this.#progress.show(value as Encoded);
    if (sent.type === "trace") Tracer.of(this.host).record(sent.event);
    if (sent.type === "approval") this.approvals.request(sent, decode(value as Encoded));
    if (sent.type === "metadata" || sent.type === "stream") this.feed.take(sent, value as Encoded);
  }

  /** With `revived`, its parent is waiting for it again, and must not hear of this ending if it can go on. */
  #finished(status: FinalStatus, value: Encoded, revived: boolean): void {
    const ok = status === "COMPLETED";
    this.host.storage.write(ok ? "output" : "error", value);
    this.#span(describe(ok, value));
    if (ok && this.run.state.task === hooksTask.id) this.host.storage.delete("payload");
    if (!revived || retryHazard(this.run)) tellWatchers(this.host, () => this.#outcome());
    const { state, record } = this.run;
    const hooks = fireHooks(this.host, state, { status, error: ok ? undefined : (decode(value) as Error) });
    if (hooks && state.grace) {
      // They read its payload and output, so it stays until they have ended.
      const watcher = { address: record.context.address, journalId: hooksTask.id, key: "" };
      this.host.outbox.post(hooks, { message: { type: "watch", watcher } satisfies Watch });
      record.update({ grace: { ...state.grace, awaitsHooks: true } });
    }
    if (!state.ephemeral && !state.grace) {
      const ended = { ...this.#forHooks(), status };
      for (const { onRunEnd } of capabilities()) onRunEnd?.(ended);
    }
    if (revived) this.revive();
  }

  #outcome(): Outcome {
    const { runId, task } = this.run.state;
    const ok = statusOf(this.run.state) === "COMPLETED";
    const stored = this.host.storage.read(ok ? "output" : "error") as Encoded;
    const value = ok
      ? encodeTrusted({ id: runId, output: decode(stored) })
      : subtaskError(runId, task.startsWith("$") ? "The subtask" : `Task ${quote(task)}`, decode(stored) as Error);
    return { ok, value, attributes: describe(ok, stored) };
  }

  #span(attributes: Attributes): void {
    // A hook's payload is about another run, and must not outlast that run's erasure.
    const payload = this.run.state.task === hooksTask.id ? null : preview(decode(this.run.payload), "payload");
    this.run.record.span({ payload, ...attributes });
  }
}

export function subtaskError(runId: string, what: string, cause: Error): Encoded {
  // If the subtask is a tool, this message goes to the model and the browser.
  const message = `${what} did not complete: ${redact(cause.message)}`;
  return encodeError(Object.assign(new Error(message, { cause }), { name: "SubtaskError", runId }));
}

function describe(ok: boolean, value: Encoded): Attributes {
  return ok ? { output: preview(decode(value), "output") } : { error: previewError(decode(value) as Error) };
}
