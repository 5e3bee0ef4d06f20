import type { FinishReason, UIMessage, UIMessageChunk } from "ai";
import type { ToolPolicy } from "../ai/policy.ts";
import type { DurableStream } from "../ai/text.ts";
import type { Approvals } from "../approvals/store.ts";
import type { Ending } from "../engine/execution.ts";
import type { Attributes } from "../engine/journal.ts";
import { previewError } from "../engine/json.ts";
import { StintError } from "../engine/stint-error.ts";
import { clock, earliest } from "../platform/clock.ts";
import { deployment, report } from "../platform/env.ts";
import type { Host } from "../platform/host.ts";
import { JournalStore } from "../platform/journal-store.ts";
import type { Result } from "../platform/mail.ts";
import type { Letter } from "../platform/outbox.ts";
import { Runner } from "../platform/runner.ts";
import { redact } from "../platform/secrets.ts";
import { journalTracing } from "../traces/spans.ts";
import type { Tracer } from "../traces/tracer.ts";
import { Fold } from "./message/fold.ts";
import { asTool, STAGE, stageOf, toolName } from "./message/parts.ts";
import { Questions } from "./questions.ts";
import { Reply } from "./reply.ts";
import { type ResponseInput, readChunks, recallPolicies, responseOwner, responseRetry, runAgent } from "./response.ts";
import { settleReply } from "./settle.ts";
import { type ChatState, type Closing, chatPath, journalId, type TurnState, turnSpanId } from "./state.ts";
import type { Transcript } from "./transcript.ts";

/** A model that asks again whenever an approval expires would otherwise be paid to do so for ever. */
const MAX_IGNORED = 3;
const SAFE_ERROR = "The assistant could not finish its reply. Please try again.";

/** What a turn needs from its chat. */
export interface TurnContext {
  chat: Pick<ChatState, "id" | "agent">;
  host: Host;
  tracer: Tracer;
  transcript: Transcript;
  approvals: Approvals;
  emit(messageId: string, chunks: UIMessageChunk[]): void;
  /** The turn's state has changed. */
  save(): void;
  /** A response has ended, and no other follows at once. `over` if the turn has too. */
  onClosing(messageId: string, closing: Closing, over: boolean): void;
}

/** One assistant message, from the first response to the last. Call its methods inside a commit. */
export class Turn {
  readonly reply: Reply;
  readonly questions: Questions;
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
    this.#base = response > 0 ? host.storage.readJson("base") : undefined;
    this.#runner = this.#newRunner();
  }

  get state(): TurnState {
    return this.#state;
  }

  begin(): void {
    this.#span("running", {});
    this.context.emit(this.reply.id, [{ type: "start", messageId: this.reply.id }]);
    this.#respond({ eager: true });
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
      this.#close({ finishReason: "interrupted" }, "canceled");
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
    this.#close({ finishReason: "interrupted" }, "canceled");
  }

  async approverOf(toolName: string): Promise<ToolPolicy["approver"]> {
    return (this.#policies ?? (await recallPolicies(this.#input(), this.#runner.ledger))).get(toolName)?.approver;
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

    const main = async (signal: AbortSignal) => {
      const stream = await runAgent(input, signal);
      if (this.#fold === fold) this.#policies = stream.policies;
      return readChunks(stream, (chunk) => this.#fold === fold && this.#take(chunk, fold, stream));
    };
    this.#runner.start(
      {
        owner: responseOwner(input),
        retry: responseRetry(input),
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

  /** Moves one chunk from the agent's stream to the reply. A question is committed before anyone sees it. */
  #take(chunk: UIMessageChunk, fold: Fold, stream: DurableStream): void {
    const index = fold.apply(chunk);
    if (index === undefined) return;
    const part = asTool(fold.parts[index]);
    if (!part || part.state === "input-streaming") {
      this.reply.absorb(fold.parts, index);
      return;
    }

    const tool = chunk.type === "tool-input-available" ? stream.tools?.[chunk.toolName] : undefined;
    const forClient = tool !== undefined && !tool.execute && !part.providerExecuted;
    const approvalId = chunk.type === "tool-approval-request" && !chunk.isAutomatic ? part.approval?.id : undefined;
    const absorb = () => {
      if (!this.reply.absorb(fold.parts, index)) return false;
      // A call that a rule has denied is no longer a question for the client.
      const clientCalls = this.#state.clientCalls.filter(
        (id) => id !== part.toolCallId || stageOf(part) < STAGE.settled,
      );
      this.#state = { ...this.#state, streamKey: stream.key, clientCalls };
      this.#unsaved = true;
      return true;
    };
    if (!forClient && approvalId === undefined) {
      absorb();
      return;
    }
    this.context.host.commit(() => {
      if (!absorb()) return;
      const { asked, clientCalls } = this.#state;
      if (approvalId === undefined) {
        this.#update({ clientCalls: [...clientCalls, part.toolCallId] });
      } else {
        this.questions.ask(approvalId, part, stream.policies.get(toolName(part)));
        this.#update({ asked: [...asked, approvalId] });
      }
      this.#saveMessage();
    });
  }

  #ended(ending: Ending): void {
    if (ending.type === "drained") this.#respond();
    else if (ending.type === "returned") this.#finishResponse(ending.value as FinishReason);
    else this.#fail(ending.error);
  }

  #finishResponse(finishReason: FinishReason): void {
    const { callIds } = this.questions;
    this.#settle(callIds, { finished: true });
    if (callIds.length === 0) {
      this.#close({ finishReason }, "ok");
      return;
    }
    this.#update({ phase: { is: "paused", reviewed: false } });
    if (!this.questions.pending.some(({ approver }) => approver === "function")) this.#clearJournal();
    const { open } = this.questions;
    this.answered();
    if (open) this.context.onClosing(this.reply.id, { finishReason }, false);
  }

  #fail(error: Error): void {
    report(`a turn of agent ${this.context.chat.agent} failed`, error);
    this.reply.rewind();
    this.#abandon(new StintError("canceled", "The response failed."), null);
    // Stint's own errors say what to fix in the agent. Anything else may hold details that a browser must not see.
    const shown = error instanceof StintError ? redact(error.message) : SAFE_ERROR;
    this.#close({ error: shown }, "error", { error: previewError(error) });
  }

  #abandon(reason: StintError, actor: string | null): void {
    this.#runner.stop(reason);
    const { questions } = this;
    for (const approval of questions.pending)
      questions.resolve(approval, { status: "denied", actor, reason: reason.message });
    questions.withdrawCalls(reason.message);
    this.#settle([]);
  }

  #settle(questions: string[], { finished = false } = {}): void {
    const { streamKey, phase } = this.#state;
    const ledger = phase.is === "paused" ? undefined : this.#runner.ledger;
    this.#fold = undefined;
    settleReply(this.reply, { ledger, streamKey, baseLength: this.#base?.parts.length ?? 0, questions, finished });
    ledger?.close();
  }

  #close(closing: Closing, status: "ok" | "error" | "canceled", attributes: Attributes = {}): void {
    this.context.transcript.put(this.#state.position, this.reply.message);
    this.#clearJournal();
    if (this.#base) this.context.host.storage.delete("base");
    this.#span(status, { ...attributes, ...("finishReason" in closing && closing) });
    this.context.onClosing(this.reply.id, closing, true);
  }

  #input(): ResponseInput {
    const { chat, transcript } = this.context;
    const turn = this.#state;
    const base = this.#base ? [this.#base] : [];
    return {
      chat,
      turn,
      grants: this.questions.grants,
      history: () => [...transcript.history(turn.position), ...base],
    };
  }

  #newRunner(): Runner {
    const { host, tracer, chat } = this.context;
    const root = {
      journalId: journalId(this.#state),
      path: chatPath(chat.id),
      rootId: turnSpanId(this.#state.messageId),
    };
    return new Runner(host, root.journalId, `chat:${chat.id}`, journalTracing(tracer, root));
  }

  #clearJournal(): void {
    new JournalStore(this.context.host.storage).clear();
  }

  #saveMessage(): void {
    this.context.transcript.put(this.#state.position, this.reply.message);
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
