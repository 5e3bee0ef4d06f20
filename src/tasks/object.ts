import { DurableObject } from "#workers";
import { type ApprovalAnswer, review, type Supersede } from "../approvals/answering.ts";
import { capabilities } from "../capability/capability.ts";
import type { Write } from "../engine/journal.ts";
import { StintError } from "../engine/stint-error.ts";
import { answer } from "../platform/calls.ts";
import { clock, earliest } from "../platform/clock.ts";
import { isOwnAgent, type Watcher } from "../platform/context.ts";
import { Host } from "../platform/host.ts";
import { refusalResponse } from "../platform/http.ts";
import type { ObjectMessage, Result } from "../platform/messages.ts";
import type { Envelope } from "../platform/outbox.ts";
import type { Principal } from "../platform/principal.ts";
import { acceptOwn, peerOf } from "../platform/sockets.ts";
import { unwatch, watch } from "../platform/watchers.ts";
import { traceDispatchers } from "../traces/tracer.ts";
import { backstopFor } from "../traces/wakes.ts";
import { childrenOf, disown } from "./children.ts";
import { type Erasure, type Fate, graceEnd, LEAST_TIME_MS, mayFinish } from "./erasure.ts";
import type { Follower } from "./followers.ts";
import { forkOf } from "./forking.ts";
import { mayBeFreed, warnStranded } from "./holding.ts";
import { hooksTask } from "./hooks.ts";
import { journalPage, replayOf } from "./journal-pages.ts";
import { holds, isClaimable } from "./leases.ts";
import type { PoolMessage } from "./pooling.ts";
import { type Claimant, type Holder, holderOn, RunSockets } from "./presence.ts";
import type { Claim, Fence, Fork, Report, RetryRequest, RunObject, StartEnvelope } from "./protocol.ts";
import { runNotFound } from "./resources.ts";
import { isRepeat, isRetryable, retryHazard } from "./retrying.ts";
import type { Run } from "./run.ts";
import { hasEnded, type RunState, statusOf, UNDO_TASK } from "./state.ts";
import { StoredRun, subtaskError } from "./stored-run.ts";

/** For this long after a run is erased, a message that would start it again is turned away. */
const TOMBSTONE_MS = 86_400_000;

type Incoming = ObjectMessage | Supersede | PoolMessage;

interface Tombstone {
  until: number;
  holdsKey?: boolean;
  erasure?: Erasure;
}

/** One for each run. It holds the run's state, journal and timers, wherever its steps execute. */
export class StintRun extends DurableObject implements RunObject {
  readonly #host: Host = new Host(this.ctx, {
    dispatchers: traceDispatchers(() => this.#host),
    backstop: backstopFor(`run:${this.#id}`, () => this.#stored?.run.state.grace?.by ?? null),
    dueAt: () => earliest(this.#stored?.run.dueAt(), this.#stored?.eraseAt),
    wake: () =>
      this.#change(({ run, eraseAt }) => (eraseAt !== null && eraseAt <= clock.now() ? this.#retire() : run.wake())),
    expiry: { at: () => this.#tombstone?.until ?? null, forget: () => (this.#tombstone = undefined) },
  });
  readonly #sockets = new RunSockets(this.ctx);
  #stored = this.#load();
  #tombstone = this.#stored ? undefined : this.#host.storage.readJson<Tombstone>("tombstone");

  override alarm(): void {
    this.#host.alarm();
  }

  wake() {
    return answer(() => this.#host.alarm());
  }

  begin(envelope: StartEnvelope | Fork) {
    return answer(() => this.#host.commit(() => this.#create(envelope)?.run.wake()));
  }

  receive(envelopes: Envelope<Incoming>[]) {
    return answer(async () => {
      for (const { message } of envelopes)
        if (message.type === "supersede") await this.#stored?.approvals.supersede(message);
      const wanted =
        this.#stored || envelopes.some(({ message }) => message.type === "start" || message.type === "watch");
      if (wanted) this.#host.receive(() => envelopes.map((envelope) => this.#take(envelope)));
    });
  }

  read() {
    return answer(() => {
      // Whoever asks after a held run should not have to wait for the cron trigger to try it again.
      if (this.#stored && mayBeFreed(this.#stored.run.state.phase)) this.#change(({ run }) => run.rouse());
      return this.#stored?.view();
    });
  }

  ended() {
    return answer(async () => {
      const { feed, run } = this.#require();
      await feed.ended();
      return { error: run.state.error, output: this.#host.storage.read("output") };
    });
  }

  content(name: "payload" | "output") {
    return answer(() => this.#host.storage.read(name));
  }

  journal(offset: number | undefined, limit: number) {
    return answer(() => journalPage(this.#require().run, offset, limit));
  }

  cancel() {
    return answer(() => this.#change((stored) => stored.cancel()));
  }

  retry(request: RetryRequest = {}) {
    return answer(() => {
      const stored = this.#require();
      const { run } = stored;
      if (isRepeat(run.state, request)) return;
      if (run.state.phase.is === "undoing") throw conflict(run, "retried yet. Wait until it has ended");
      if (!isRetryable(run.state))
        throw conflict(run, "retried. Only one that failed or was canceled can: replay it instead");
      const hazard = request.force ? undefined : retryHazard(run);
      if (hazard) throw new StintError("run_conflict", hazard);
      this.#host.commit(() => stored.retry(request.idempotencyKey));
    });
  }

  resume() {
    return answer(() => {
      const stored = this.#require();
      if (stored.run.state.phase.is !== "held") throw conflict(stored.run, "resumed. Only a DIVERGED one can");
      this.#host.commit(() => stored.resume());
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
      const stored = this.#require();
      if (stored.run.state.phase.is !== "delayed") throw conflict(stored.run, "rescheduled. Only a DELAYED one can");
      this.#host.commit(() => stored.reschedule(time));
    });
  }

  erase() {
    return answer(() => {
      this.#change(() => this.#delete());
      const by = this.#stored?.run.state.grace?.by;
      return by
        ? { by, children: [{ address: `run:${this.#id}` as const, awaited: false }] }
        : this.#tombstone?.erasure;
    });
  }

  purge(source: string, alone = false) {
    return answer(() => {
      if (this.#stored?.run.record.site.source !== source) return false;
      const { task, phase, grace, ephemeral } = this.#stored.run.state;
      // These clean up after a run that is being erased, and go when they have.
      if (phase.is !== "done" && (task === UNDO_TASK || (task === hooksTask.id && ephemeral))) return true;
      const now = clock.now();
      const undoBy = Math.min(grace?.by ?? Number.POSITIVE_INFINITY, now + LEAST_TIME_MS);
      this.#change(() => {
        if (alone) disown(this.#host.storage);
        this.#delete(phase.is === "undoing" ? undoBy : now);
      });
      return this.#stored !== undefined;
    });
  }

  fate(by: number, awaited: boolean) {
    return answer((): Fate => {
      const state = this.#stored?.run.state;
      if (!state || state.shared) return { children: this.#tombstone?.erasure?.children ?? [] };
      return !awaited && mayFinish(state, by)
        ? { finishing: state.task }
        : { children: childrenOf(this.#host.storage) };
    });
  }

  /** Loses its memory, as in a crash. It does nothing to a run of the app's. */
  crash(): void {
    if (isOwnAgent(this.#stored?.run.record.site.agent))
      this.ctx.abort("Reset on purpose, by stint doctor --exercise.");
  }

  reviewApproval(principal: Principal, id: string) {
    return answer(() => this.#stored && review(this.#stored.approvals.store, principal, id));
  }

  answerApproval(principal: Principal, given: ApprovalAnswer) {
    return answer(() => this.#require().approvals.answer(principal, given));
  }

  absorb(envelope: StartEnvelope) {
    const { holdsKey = false, until = 0 } = this.#tombstone ?? {};
    return answer(() =>
      this.#stored ? this.#host.receive(() => this.#require().absorb(envelope)) : holdsKey && until > clock.now(),
    );
  }

  grant(queue: string, ticket: number) {
    return answer(
      () => this.#stored !== undefined && this.#host.receive(() => this.#require().run.grant(queue, ticket)),
    );
  }

  claim(claimant?: string, claim?: Claim) {
    return answer(() => {
      const run = this.#stored?.run;
      if (!run) return undefined;
      const { phase } = run.state;
      // A runner asks again if the answer was lost.
      if (claim && phase.is === "leased" && phase.claimant === claimant) return run.lease;
      return isClaimable(run.state, claim) ? this.#host.commit(() => run.claim(claimant, claim)) : undefined;
    });
  }

  commit(fence: Fence, writes: Write[], cursor: number) {
    return this.#underLease(fence, (run) => run.commit(writes, cursor));
  }

  value(fence: Fence, key: string) {
    return this.#underLease(fence, (run) => (run.ledger.get(key)?.size ? run.ledger.read(key) : new Uint8Array()));
  }

  release(fence: Fence, report: Report) {
    return this.#underLease(fence, (run) => run.conclude(report));
  }

  leased(fence: Fence) {
    return this.#underLease(fence, (run) => run.state);
  }

  /** Opens a consumer's socket, a runner's, or one that follows the run. Only the Worker can call this, and it has checked the scopes. */
  override fetch(request: Request): Response {
    try {
      const peer = peerOf<Claimant | Holder | Follower>(request);
      if ("fence" in peer) return this.#admitHolder(peer);
      const { feed, run } = this.#require();
      if ("claimant" in peer) return this.#admit(run, peer);
      const { socket, response } = this.#sockets.followers.admit(peer);
      feed.join(socket, peer.after);
      return response;
    } catch (error) {
      return refusalResponse(error);
    }
  }

  /** Only a runner speaks, but for the receipts of a follower's relay. */
  override async webSocketMessage(socket: WebSocket, data: string | ArrayBuffer): Promise<void> {
    const holder = holderOn(socket);
    if (!holder) return this.#sockets.followers.takeReceipt(socket, String(data));
    for (const { onHolderMessage } of capabilities())
      await onHolderMessage?.(socket, data, holder, (writes, cursor) => this.commit(holder.fence, writes, cursor));
  }

  override webSocketClose(socket: WebSocket): void {
    this.#sockets.followers.leave(socket);
  }

  override webSocketError(socket: WebSocket): void {
    this.#sockets.followers.leave(socket);
  }

  /** The socket may come before its claim, or after it. Followers cannot crowd it out. */
  #admit({ state: { phase } }: Run, peer: Claimant): Response {
    const wanted = phase.is === "offered" || (phase.is === "leased" && phase.claimant === peer.claimant);
    return wanted ? acceptOwn(this.ctx, peer).response : new Response(null, { status: 409 });
  }

  #admitHolder(holder: Holder): Response {
    if (this.#stored && holds(this.#stored.run.state, holder.fence)) return this.#sockets.acceptHolder(holder);
    throw new StintError("lease_lost", "The lease on this run has ended.");
  }

  #take(envelope: Envelope<Incoming>): void {
    const { message } = envelope;
    if (message.type === "start") this.#create(envelope as StartEnvelope);
    if ((message.type === "start" || message.type === "watch") && message.watcher) this.#watch(message.watcher);
    const stored = this.#stored;
    if (!stored) return;
    if (message.type === "result") stored.receive(envelope as Envelope<Result>);
    if (message.type === "deployed") stored.deployed();
    if (message.type === "move") stored.run.move(message.build);
    if (message.type === "stranded") warnStranded(stored.run.record, message);
    if (message.type === "retry") stored.revive(message.idempotencyKey);
    if (message.type !== "cancel" && message.type !== "erase") return;
    unwatch(this.#host, message.from);
    if (stored.run.state.shared) return;
    const { by = graceEnd() } = message;
    if (message.type === "cancel") stored.cancel();
    else if (stored.run.state.grace) return;
    else if (mayFinish(stored.run.state, by)) stored.run.record.update({ ephemeral: true, grace: { by } });
    else this.#delete(by);
  }

  #watch(watcher: Watcher): void {
    if (this.#stored) {
      this.#stored.watch(watcher);
      return;
    }
    const value = subtaskError(this.#id, "A subtask", new StintError("run_not_found", "The run was deleted."));
    watch(this.#host, watcher, { ok: false, value, attributes: {} });
    if (this.#tombstone === undefined) this.#bury({ until: 0 });
  }

  get #id(): string {
    return this.ctx.id.name ?? "";
  }

  #load(): StoredRun | undefined {
    const state = this.#host.storage.readJson<RunState>("run");
    return state && new StoredRun(this.#host, this.#sockets, state);
  }

  #create(envelope: StartEnvelope | Fork): StoredRun | undefined {
    if (this.#tombstone === undefined) this.#stored ??= StoredRun.create(this.#host, this.#sockets, envelope);
    return this.#stored;
  }

  #delete(by = this.#stored?.run.state.grace?.by, keyHeldUntil = 0): void {
    if (this.#stored?.staysToUndo(by)) return;
    const erasure = this.#stored?.erase({ subtasks: true, by });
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
    this.#stored?.erase({ subtasks: false });
    this.#bury({ until, holdsKey: true });
  }

  #bury(tombstone: Tombstone): void {
    this.#stored = undefined;
    this.#tombstone = tombstone;
    this.#host.storage.writeJson("tombstone", tombstone);
  }

  #require(): StoredRun {
    return this.#stored ?? runNotFound(this.#id);
  }

  #change<T>(change: (stored: StoredRun) => T): T | undefined {
    const stored = this.#stored;
    return stored && this.#host.commit(() => change(stored));
  }

  #underLease<T>(fence: Fence, change: (run: Run) => T) {
    return answer(() => {
      const run = this.#stored?.run;
      if (run && holds(run.state, fence)) {
        return this.#host.commit(() => {
          run.reinstate();
          return change(run);
        });
      }
      throw !run || hasEnded(run.state)
        ? new StintError("canceled", "The run was canceled, or ran out of time.")
        : new StintError("lease_lost", "The lease on this run has ended.");
    });
  }
}

function conflict({ state }: Run, what: string): StintError {
  return new StintError("run_conflict", `The run is ${statusOf(state)}, so it cannot be ${what}.`);
}
