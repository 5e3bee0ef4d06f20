import type { FinishReason, UIMessage, UIMessageChunk } from "ai";
import type { ToolPolicy } from "../../ai/policy.ts";
import { addUsage, NO_USAGE } from "../../ai/usage.ts";
import type { Relay } from "../../approvals/answering.ts";
import type { Approvals } from "../../approvals/store.ts";
import type { Ending } from "../../engine/execution.ts";
import type { Attributes, Effect } from "../../engine/journal.ts";
import { previewError } from "../../engine/json.ts";
import { StintError } from "../../engine/stint-error.ts";
import { decode, type Encoded } from "../../engine/values.ts";
import { clock, earliest } from "../../platform/clock.ts";
import { deployment, report } from "../../platform/env.ts";
import type { Host } from "../../platform/host.ts";
import { JournalStore } from "../../platform/journal-store.ts";
import type { Progress, Result } from "../../platform/mail.ts";
import type { Letter } from "../../platform/outbox.ts";
import { Runner } from "../../platform/runner.ts";
import { redact } from "../../platform/secrets.ts";
import { adoptFrom } from "../../tasks/children.ts";
import { journalTracing } from "../../traces/spans.ts";
import type { Tracer } from "../../traces/tracer.ts";
import { agents, type TurnStatus } from "../definition.ts";
import type { Summary, Transcript } from "../history/transcript.ts";
import type { Inbox, TurnRequest } from "../inbox.ts";
import { Fold } from "../message/fold.ts";
import { type Part, withOutput } from "../message/parts.ts";
import { type ChatIdentity, type Closing, chatPath, journalId, type TurnState, turnSpanId } from "../state.ts";
import { Intake } from "./intake.ts";
import { Questions } from "./questions.ts";
import type { Relayed } from "./relayed.ts";
import { Reply } from "./reply.ts";
import { ResponseInput, readChunks } from "./response.ts";
import { type Keying, openCalls, settleReply } from "./settle.ts";
import { type Steered, takeSteering } from "./steering.ts";

/** A model that asks again whenever an approval expires would otherwise be paid to do so for ever. */
const MAX_IGNORED = 3;
const SAFE_ERROR = "The assistant could not finish its reply. Please try again.";

const SPAN_STATUS = { completed: "ok", stopped: "canceled", failed: "error" } as const;

/** What a turn needs from its chat. */
export interface TurnContext {
  chat: ChatIdentity;
  host: Host;
  tracer: Tracer;
  transcript: Transcript;
  inbox: Inbox;
  approvals: Approvals;
  relayed: Relayed;
  emit(messageId: string, chunks: UIMessageChunk[]): void;
  /** The turn's state has changed. */
  save(): void;
  /** Takes messages out of the inbox, as parts of the reply. */
  takeSteering(count: number): Part[];
  /** A response has ended, and no other follows at once. With `end`, the turn has too. */
  onClosing(closing: Closing, end?: TurnEnd): void;
}

export interface TurnEnd {
  status: TurnStatus;
  error?: Error;
}

interface Finish {
  finishReason: FinishReason;
  summary?: Summary;
}

export function newTurn(
  { replyId, sender, clientData, waiter }: TurnRequest,
  position: number,
  number: number,
): TurnState {
  const identity = {
    messageId: replyId,
    position,
    number,
    auth: sender.auth,
    clientData,
    waiter,
    startedAt: clock.now(),
  };
  const unasked = { granted: [], asked: [], relayed: [], clientCalls: [], ignored: 0 };
  return { ...identity, ...unasked, response: 0, phase: { is: "running" }, streamKey: null };
}

/** One assistant message, from the first response to the last. Call its methods inside a commit. */
export class Turn {
  readonly reply: Reply;
  readonly questions: Questions;
  readonly #intake: Intake;
  #state: TurnState;
  #runner: Runner;
  /** The message as it stood when this response began. */
  #base: UIMessage | undefined;
  /** The current execution's own version of the message. An abandoned one may still produce chunks. */
  #fold: Fold | undefined;
  #policies: Map<string, ToolPolicy> | undefined;
  #unsaved = false;

  constructor(
    private readonly context: TurnContext,
    state: TurnState,
  ) {
    const { transcript, approvals, host } = context;
    const { messageId, position, response } = state;
    this.#state = state;
    this.reply = new Reply(messageId, transcript.at(position)?.parts ?? [], (chunks) =>
      context.emit(messageId, chunks),
    );
    this.questions = new Questions(approvals, this.reply, () => this.#state);
    this.#intake = new Intake(host, this.reply, this.questions, {
      state: () => this.#state,
      note: (change) => {
        this.#state = { ...this.#state, ...change };
        this.#unsaved = true;
      },
      save: () => this.#saveMessage(),
    });
    this.#base = response > 0 ? host.storage.readJson("base") : undefined;
    this.#runner = this.#newRunner();
  }

  get state(): TurnState {
    return this.#state;
  }

  begin(): void {
    this.#span("running", {});
    this.context.emit(this.reply.id, [{ type: "start", messageId: this.reply.id }]);
    // A run sends its message again after a crash.
    this.#respond({ eager: typeof this.#state.waiter !== "object" });
  }

  dueAt(): number | null {
    return earliest(this.#workDueAt(), this.questions.expiresAt);
  }

  wake(): void {
    const { phase } = this.#state;
    if ((this.#workDueAt() ?? Number.POSITIVE_INFINITY) > clock.now()) return;

    if (this.#runner.live) {
      this.#runner.poll();
    } else if (phase.is === "resting") {
      this.#respond();
    } else {
      const crashed = this.#runner.ledger.interrupt();
      if (crashed) this.#fail(crashed);
      else this.#respond();
    }
  }

  receive(result: Letter<Result>): void {
    if (this.#state.phase.is !== "paused") this.#runner.receive(result);
  }

  /** Shows a subtask's progress as its tool's preliminary output. It needs no commit, as nothing is stored for it. */
  showProgress({ journalId: from, key, output }: Progress): void {
    if (from !== this.#runner.journalId || this.#state.phase.is === "paused") return;
    for (const call of openCalls(this.reply.parts, this.#keying)) {
      if (call.key === key) this.reply.update(call.index, { ...withOutput(call.tool, output), preliminary: true });
    }
  }

  /** Shows a sub-agent's approval, or its outcome. The stock client sees it as a data part. */
  relay({ journalId: from, approval }: Relay): void {
    const { relayed, inbox } = this.context;
    const { id, status } = approval;
    const expected =
      this.#state.relayed.includes(id) || (from === this.#runner.journalId && this.#state.phase.is !== "paused");
    if (!expected || !relayed.take(approval)) return;
    const others = this.#state.relayed.filter((other) => other !== id);
    this.#update({ relayed: status === "pending" ? [...others, id] : others });
    this.reply.add({ type: "data-stint-approval", id, data: approval });
    this.#saveMessage();
    if (status === "pending") relayed.supersede([id], inbox.senders());
  }

  /** Call after changing `questions`. Once none is open and the response is over, exactly one continuation starts. */
  answered({ superseded = false } = {}): void {
    this.#saveMessage();
    if (this.#state.phase.is !== "paused" || this.questions.open) return;

    const { asked } = this.questions;
    const granted = asked.filter(({ status }) => status === "approved").map(({ id }) => id);
    const allExpired = asked.length > 0 && asked.every(({ status }) => status === "expired");
    const ignored = allExpired ? this.#state.ignored + 1 : 0;
    // With a new message waiting, only an approved tool is worth a response of its own.
    if ((superseded && granted.length === 0) || ignored >= MAX_IGNORED) {
      this.#settle([]);
      this.#close({ finishReason: "interrupted" }, { status: "stopped" });
      return;
    }
    this.#clearJournal();
    this.#base = this.reply.message;
    this.context.host.storage.writeJson("base", this.#base);
    this.#update({ response: this.#state.response + 1, streamKey: null, granted, asked: [], clientCalls: [], ignored });
    this.#runner = this.#newRunner();
    this.#respond();
  }

  markReviewed(reviewed: boolean): void {
    if (this.#state.phase.is === "paused") this.#update({ phase: { is: "paused", reviewed } });
  }

  stop(actor: string | null): void {
    this.#abandon(new StintError("canceled", "The response was stopped."), actor);
    this.#close({ finishReason: "interrupted" }, { status: "stopped" });
  }

  async approverOf(toolName: string): Promise<ToolPolicy["approver"]> {
    return (this.#policies ?? (await this.#input().recallPolicies(this.#runner.ledger))).get(toolName)?.approver;
  }

  #workDueAt(): number | null {
    const { phase } = this.#state;
    return phase.is === "paused" ? null : this.#runner.dueAt(phase.is === "resting" ? phase.cursor : null);
  }

  #respond(options?: { eager: boolean }): void {
    this.reply.rewind();
    this.#runner.ledger.commit([]);
    if (this.#state.phase.is !== "running") this.#update({ phase: { is: "running" } });
    const input = this.#input();
    const fold = new Fold(this.#base?.parts ?? [], this.reply.id);
    this.#fold = fold;

    const main = async (signal: AbortSignal): Promise<Finish> => {
      const { chat, inbox, emit } = this.context;
      const live = () => this.#fold === fold;
      // A moment later, since the request that began the turn is not following it yet.
      const showTransient = (chunk: UIMessageChunk) =>
        void clock.after(0, () => live() && emit(this.reply.id, [chunk]));
      const stream = await input.start(signal, showTransient);
      if (live()) this.#policies = stream.policies;
      if (agents.get(chat.agent).steering) stream.steerWith(() => takeSteering(inbox, this.#state.auth));
      const finishReason = await readChunks(stream, (chunk) => live() && this.#intake.take(chunk, fold, stream));
      if (!live() || this.questions.callIds.length > 0) return { finishReason };
      const reply = { ...this.reply.message, parts: fold.parts };
      return { finishReason, summary: await input.window.compact(chat.id, reply, stream.tools) };
    };
    this.#runner.start(
      {
        owner: input.owner,
        retry: input.retry,
        main,
        onWrite: () => {
          // A tool's call is stored with its first attempt, so its result can always be found a place in the message.
          if (this.#unsaved) this.#saveMessage();
          if (this.#state.phase.is === "resting") this.#update({ phase: { is: "running" } });
        },
        onRest: (cursor) => {
          this.#saveMessage();
          this.#update({ phase: { is: "resting", cursor } });
        },
        onEnd: (ending) => this.#ended(ending),
      },
      options,
    );
  }

  #effect(effect: Effect): void {
    const message = effect.message as Steered | { type: "data" };
    adoptFrom(this.context.host.storage, effect);
    if (message.type !== "data" && message.type !== "steered") return;
    const parts =
      message.type === "data" ? [decode(effect.value as Encoded) as Part] : this.context.takeSteering(message.count);
    for (const part of parts) this.reply.add(part);
    this.#unsaved = true;
  }

  #ended(ending: Ending): void {
    if (ending.type === "drained") this.#respond();
    else if (ending.type === "returned") this.#finishResponse(ending.value as Finish);
    else this.#fail(ending.error);
  }

  #finishResponse({ finishReason, summary }: Finish): void {
    if (summary) this.context.transcript.summarize(summary, this.#state.position + 1);
    const { callIds } = this.questions;
    this.#settle(callIds, { finished: true });
    if (callIds.length === 0) {
      this.#close({ finishReason }, { status: "completed" });
      return;
    }
    this.#update({ phase: { is: "paused", reviewed: false } });
    if (!this.questions.pending.some(({ approver }) => approver === "function")) this.#clearJournal();
    const { open } = this.questions;
    this.answered();
    if (open) this.context.onClosing({ finishReason });
  }

  #fail(error: Error): void {
    report(`a turn of agent ${this.context.chat.agent} failed`, error);
    this.reply.rewind();
    this.#abandon(new StintError("canceled", "The response failed."), null);
    // Stint's own errors say what to fix in the agent. Anything else may hold details that a browser must not see.
    const shown = error instanceof StintError ? redact(error.message) : SAFE_ERROR;
    this.#close({ error: shown }, { status: "failed", error });
  }

  #abandon(reason: StintError, actor: string | null): void {
    this.#runner.stop(reason);
    const { questions } = this;
    for (const approval of questions.pending)
      questions.resolve(approval, { status: "denied", actor, reason: reason.message });
    questions.withdrawCalls(reason.message);
    this.#settle([], { actor });
  }

  #settle(questions: string[], { finished = false, actor = null as string | null } = {}): void {
    const { phase, relayed, usage = NO_USAGE } = this.#state;
    const ledger = phase.is === "paused" ? undefined : this.#runner.ledger;
    this.#fold = undefined;
    for (const id of relayed)
      this.relay({ type: "relay", approval: this.context.relayed.denied(id, "The response ended.", actor) });
    settleReply(this.reply, { ...this.#keying, ledger, questions, finished });
    if (ledger && agents.find(this.context.chat.agent)?.onTurnComplete)
      this.#update({ usage: addUsage(usage, ledger) });
    ledger?.close();
  }

  #close(closing: Closing, end: TurnEnd): void {
    this.context.transcript.putLast(this.#state.position, this.reply.message);
    this.#clearJournal();
    if (this.#base) this.context.host.storage.delete("base");
    this.#span(SPAN_STATUS[end.status], end.error ? { error: previewError(end.error) } : closing);
    this.context.onClosing(closing, end);
  }

  get #keying(): Keying {
    return { streamKey: this.#state.streamKey, baseLength: this.#base?.parts.length ?? 0 };
  }

  #input(): ResponseInput {
    const { chat, transcript } = this.context;
    return new ResponseInput(chat, this.#state, transcript, { base: this.#base, grants: this.questions.grants });
  }

  #newRunner(): Runner {
    const { host, tracer, chat } = this.context;
    const root = {
      journalId: journalId(this.#state),
      path: chatPath(chat.id),
      rootId: turnSpanId(this.#state.messageId),
    };
    return new Runner(host, root.journalId, `chat:${chat.id}`, {
      ...journalTracing(tracer, root),
      effect: (effect) => this.#effect(effect),
    });
  }

  #clearJournal(): void {
    new JournalStore(this.context.host.storage).clear();
  }

  /** While a response is in flight, clients have the message from its stream, and nobody else needs it yet. */
  #saveMessage(): void {
    const { position, phase } = this.#state;
    this.context.transcript.putLast(position, this.reply.message, { unfinished: phase.is !== "paused" });
    if (this.#unsaved) this.context.save();
    this.#unsaved = false;
  }

  #update(change: Partial<TurnState>): void {
    this.#state = { ...this.#state, ...change };
    this.context.save();
  }

  #span(status: "running" | "ok" | "error" | "canceled", attributes: Attributes): void {
    const { chat, tracer } = this.context;
    const { messageId, startedAt, auth } = this.#state;
    tracer.span({
      id: turnSpanId(messageId),
      path: chatPath(chat.id),
      parentId: null,
      kind: "turn",
      name: chat.agent,
      status,
      startedAt,
      endedAt: status === "running" ? null : clock.now(),
      attributes: { chatId: chat.id, messageId, subject: auth.subject, deployment: deployment(), ...attributes },
    });
  }
}
