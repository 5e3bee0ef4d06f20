import { DurableObject } from "#workers";
import type { ApprovalAnswer, Supersede } from "../approvals/answering.ts";
import { approvalMigrations } from "../approvals/schema.ts";
import type { Write } from "../engine/journal.ts";
import { StintError } from "../engine/stint-error.ts";
import { answer } from "../platform/calls.ts";
import { clock, earliest } from "../platform/clock.ts";
import { Host } from "../platform/host.ts";
import { refusalResponse } from "../platform/http.ts";
import type { Mail, Result } from "../platform/mail.ts";
import type { Letter } from "../platform/outbox.ts";
import type { Watcher } from "../platform/owner.ts";
import type { Principal } from "../platform/principal.ts";
import { accept, acceptOwn, closeQuietly, visitorOf } from "../platform/sockets.ts";
import { unwatch, watch, watcherMigrations } from "../platform/watchers.ts";
import { traceCouriers } from "../traces/tracer.ts";
import { backstopFor } from "../traces/wakes.ts";
import { childrenOf } from "./children.ts";
import { type Erasure, type Fate, graceEnd, mayFinish } from "./erasure.ts";
import { type Fork, forkOf } from "./forking.ts";
import { mayBeFreed } from "./holding.ts";
import { journalPage, replayOf } from "./journal-pages.ts";
import { KeptRun, subtaskError } from "./kept-run.ts";
import { type Claimant, RunSockets } from "./presence.ts";
import type { Report, RunObject, StartLetter } from "./protocol.ts";
import { runNotFound } from "./resources.ts";
import { isRepeat, isRetryable, type RetryRequest, retryHazard } from "./retrying.ts";
import type { Run } from "./run.ts";
import { runMigrations } from "./schema.ts";
import { hasEnded, type RunState, statusOf } from "./state.ts";

/** For this long after a run is erased, a letter that would start it again is turned away. */
const TOMBSTONE_MS = 86_400_000;

interface Tombstone {
  until: number;
  holdsKey?: boolean;
  erasure?: Erasure;
}

/** One for each run. It holds the run's state, journal and timers, wherever its steps execute. */
export class StintRun extends DurableObject implements RunObject {
  readonly #host: Host = new Host(this.ctx, {
    migrations: { ...runMigrations, ...approvalMigrations, ...watcherMigrations },
    couriers: traceCouriers(() => this.#host),
    backstop: backstopFor(`run:${this.#id}`, () => this.#kept?.run.state.grace?.by ?? null),
    dueAt: () => earliest(this.#kept?.run.dueAt(), this.#kept?.eraseAt),
    wake: () =>
      this.#change(({ run, eraseAt }) => (eraseAt !== null && eraseAt <= clock.now() ? this.#retire() : run.wake())),
    expiry: { at: () => this.#tombstone?.until ?? null, forget: () => (this.#tombstone = undefined) },
  });
  readonly #sockets = new RunSockets(this.ctx);
  #kept = this.#load();
  #tombstone = this.#kept ? undefined : this.#host.storage.readJson<Tombstone>("tombstone");

  override alarm(): void {
    this.#host.alarm();
  }

  wake() {
    return answer(() => this.#host.alarm());
  }

  begin(letter: StartLetter | Fork) {
    return answer(() => this.#host.commit(() => this.#create(letter)?.run.wake()));
  }

  receive(letters: Letter<Mail | Supersede>[]) {
    return answer(async () => {
      for (const { message } of letters)
        if (message.type === "supersede") await this.#kept?.approvals.supersede(message);
      const wanted = this.#kept || letters.some(({ message }) => message.type === "start" || message.type === "watch");
      if (wanted) this.#host.receive(() => letters.map((letter) => this.#take(letter)));
    });
  }

  read() {
    return answer(() => {
      // Whoever asks after a held run should not have to wait for the cron trigger to try it again.
      if (this.#kept && mayBeFreed(this.#kept.run.state.phase)) this.#change(({ run }) => run.rouse());
      return this.#kept?.view();
    });
  }

  content(name: "payload" | "output") {
    return answer(() => this.#host.storage.read(name));
  }

  journal(offset: number | undefined, limit: number) {
    return answer(() => journalPage(this.#require().run, offset, limit));
  }

  cancel() {
    return answer(() => this.#change((kept) => kept.cancel()));
  }

  retry(request: RetryRequest = {}) {
    return answer(() => {
      const kept = this.#require();
      const { run } = kept;
      if (isRepeat(run.state, request)) return;
      if (run.state.phase.is === "undoing") throw conflict(run, "retried yet. Wait until it has ended");
      if (!isRetryable(run.state))
        throw conflict(run, "retried. Only one that failed or was canceled can: replay it instead");
      const hazard = request.force ? undefined : retryHazard(run);
      if (hazard) throw new StintError("run_conflict", hazard);
      this.#host.commit(() => kept.retry(request.idempotencyKey));
    });
  }

  resume() {
    return answer(() => {
      const kept = this.#require();
      if (kept.run.state.phase.is !== "held") throw conflict(kept.run, "resumed. Only a DIVERGED one can");
      this.#host.commit(() => kept.resume());
    });
  }

  fork(from: string, runId: string) {
    return answer(() => forkOf(this.#require().run, from, runId));
  }

  toUndo(revivals: number) {
    return answer(() => {
      const { run } = this.#require();
      if (run.state.revivals === revivals) return replayOf(run);
      throw new StintError("run_conflict", `Run ${this.#id} has been retried since, and may rest on these steps.`);
    });
  }

  recorded(key: string) {
    return answer(() => this.#require().run.ledger.read(key));
  }

  reschedule(time: number) {
    return answer(() => {
      const kept = this.#require();
      if (kept.run.state.phase.is !== "delayed") throw conflict(kept.run, "rescheduled. Only a DELAYED one can");
      this.#host.commit(() => kept.reschedule(time));
    });
  }

  erase() {
    return answer(() => {
      this.#change(() => this.#delete());
      const by = this.#kept?.run.state.grace?.by;
      return by
        ? { by, children: [{ address: `run:${this.#id}` as const, awaited: false }] }
        : this.#tombstone?.erasure;
    });
  }

  fate(by: number, awaited: boolean) {
    return answer((): Fate => {
      const state = this.#kept?.run.state;
      if (!state || state.shared) return { children: this.#tombstone?.erasure?.children ?? [] };
      return !awaited && mayFinish(state, by)
        ? { finishing: state.task }
        : { children: childrenOf(this.#host.storage) };
    });
  }

  answerApproval(principal: Principal, given: ApprovalAnswer) {
    return answer(() => this.#require().approvals.answer(principal, given));
  }

  absorb(letter: StartLetter) {
    const { holdsKey = false, until = 0 } = this.#tombstone ?? {};
    return answer(() =>
      this.#kept ? this.#host.receive(() => this.#require().absorb(letter)) : holdsKey && until > clock.now(),
    );
  }

  grant(queue: string, ticket: number) {
    return answer(() => this.#kept !== undefined && this.#host.receive(() => this.#require().run.grant(queue, ticket)));
  }

  claim(claimant?: string) {
    return answer(() => {
      const { phase, expiresAt } = this.#kept?.run.state ?? {};
      const claimable = phase?.is === "offered" && (expiresAt ?? Number.POSITIVE_INFINITY) > clock.now();
      return claimable ? this.#change(({ run }) => run.claim(claimant)) : undefined;
    });
  }

  commit(epoch: number, writes: Write[], cursor: number) {
    return this.#underLease(epoch, (run) => run.commit(writes, cursor));
  }

  value(epoch: number, key: string) {
    return this.#underLease(epoch, (run) => run.ledger.read(key));
  }

  release(epoch: number, report: Report) {
    return this.#underLease(epoch, (run) => run.conclude(report));
  }

  /** Opens a consumer's socket, or one that follows the run. Only the Worker can call this, and it has checked the scopes. */
  override fetch(request: Request): Response {
    try {
      const visitor = visitorOf<Claimant | { principal: Principal; after: number }>(request);
      const { feed, run } = this.#require();
      if ("claimant" in visitor) return this.#admit(run, visitor);
      const { socket, response } = accept(this.ctx, visitor.principal);
      feed.join(socket, visitor.after);
      return response;
    } catch (error) {
      return refusalResponse(error);
    }
  }

  /** Subscribers only listen. */
  override webSocketMessage(): void {}

  override webSocketClose(socket: WebSocket): void {
    closeQuietly(socket);
  }

  /** The socket may come before its claim, or after it. Followers cannot crowd it out. */
  #admit({ state: { phase } }: Run, visitor: Claimant): Response {
    const wanted = phase.is === "offered" || (phase.is === "leased" && phase.claimant === visitor.claimant);
    return wanted ? acceptOwn(this.ctx, visitor).response : new Response(null, { status: 409 });
  }

  #take(letter: Letter<Mail | Supersede>): void {
    const { message } = letter;
    if (message.type === "start") this.#create(letter as StartLetter);
    if ((message.type === "start" || message.type === "watch") && message.watcher) this.#watch(message.watcher);
    const kept = this.#kept;
    if (!kept) return;
    if (message.type === "result") kept.receive(letter as Letter<Result>);
    if (message.type === "retry") kept.revive();
    if (message.type !== "cancel" && message.type !== "erase") return;
    unwatch(this.#host, message.from);
    if (kept.run.state.shared) return;
    const { by = graceEnd() } = message;
    if (message.type === "cancel") kept.cancel();
    else if (kept.run.state.grace) return;
    else if (mayFinish(kept.run.state, by)) kept.run.record.update({ ephemeral: true, grace: { by } });
    else this.#delete(by);
  }

  #watch(watcher: Watcher): void {
    if (this.#kept) {
      this.#kept.watch(watcher);
      return;
    }
    const value = subtaskError(this.#id, "A subtask", new StintError("run_not_found", "The run was deleted."));
    watch(this.#host, watcher, { ok: false, value, attributes: {} });
    if (this.#tombstone === undefined) this.#bury({ until: 0 });
  }

  get #id(): string {
    return this.ctx.id.name ?? "";
  }

  #load(): KeptRun | undefined {
    const state = this.#host.storage.readJson<RunState>("run");
    return state && new KeptRun(this.#host, this.#sockets, state);
  }

  #create(letter: StartLetter | Fork): KeptRun | undefined {
    if (this.#tombstone === undefined) this.#kept ??= KeptRun.create(this.#host, this.#sockets, letter);
    return this.#kept;
  }

  #delete(by = this.#kept?.run.state.grace?.by, keyHeldUntil = 0): void {
    if (this.#kept?.staysToUndo(by)) return;
    const erasure = this.#kept?.erase({ subtasks: true, by });
    this.#bury({ until: Math.max(clock.now() + TOMBSTONE_MS, keyHeldUntil), holdsKey: keyHeldUntil > 0, erasure });
  }

  /** At the end of retention, when subtasks keep their own time, or of its grace, when they do not. */
  #retire(): void {
    const { run, keyHeldUntil } = this.#require();
    if (run.state.grace) {
      // A payment that was allowed to finish must not be made again under its key.
      this.#delete(run.state.grace.by, statusOf(run.state) === "COMPLETED" ? keyHeldUntil : 0);
      return;
    }
    // One that had no retention may yet be sent its start again.
    const until = run.state.ephemeral ? clock.now() + TOMBSTONE_MS : keyHeldUntil;
    this.#kept?.erase({ subtasks: false });
    this.#bury({ until, holdsKey: true });
  }

  #bury(tombstone: Tombstone): void {
    this.#kept = undefined;
    this.#tombstone = tombstone;
    this.#host.storage.writeJson("tombstone", tombstone);
  }

  #require(): KeptRun {
    return this.#kept ?? runNotFound(this.#id);
  }

  #change<T>(change: (kept: KeptRun) => T): T | undefined {
    const kept = this.#kept;
    return kept && this.#host.commit(() => change(kept));
  }

  #underLease<T>(epoch: number, change: (run: Run) => T) {
    return answer(() => {
      const run = this.#kept?.run;
      if (run?.state.phase.is === "leased" && run.state.epoch === epoch) return this.#host.commit(() => change(run));
      throw !run || hasEnded(run.state)
        ? new StintError("canceled", "The run was canceled, or ran out of time.")
        : new StintError("lease_lost", "This consumer's lease on the run has ended.");
    });
  }
}

function conflict({ state }: Run, what: string): StintError {
  return new StintError("run_conflict", `The run is ${statusOf(state)}, so it cannot be ${what}.`);
}
