import type { UIMessage } from "ai";
import { Approvals } from "../approvals/store.ts";
import { clock } from "../platform/clock.ts";
import type { Host } from "../platform/host.ts";
import { Tracer } from "../traces/tracer.ts";
import type { Audience } from "./audience.ts";
import { Inbox, type Incoming } from "./inbox.ts";
import { type ChatState, type ChatStatus, type Closing, chatPath } from "./state.ts";
import { Transcript } from "./transcript.ts";
import { Turn, type TurnContext } from "./turn.ts";

/** One conversation: its transcript, the turn in progress, and the messages that wait behind it. */
export class Chat {
  readonly transcript: Transcript;
  readonly inbox: Inbox;
  readonly approvals: Approvals;
  turn: Turn | undefined;
  readonly #tracer: Tracer;
  readonly #context: TurnContext;
  #state: Omit<ChatState, "turn">;
  #traced: string | undefined;

  constructor(
    private readonly host: Host,
    private readonly audience: Audience,
    { turn, ...state }: ChatState,
  ) {
    this.#state = state;
    this.#tracer = new Tracer(host);
    this.transcript = new Transcript(host.storage);
    this.inbox = new Inbox(host.storage);
    this.approvals = new Approvals(host.storage, this.#tracer, {
      chatId: state.id,
      runId: null,
      path: chatPath(state.id),
    });
    this.#context = {
      chat: state,
      host,
      tracer: this.#tracer,
      transcript: this.transcript,
      approvals: this.approvals,
      emit: (messageId, chunks) => host.after(() => audience.broadcast(messageId, chunks)),
      save: () => host.last(this.#save),
      onClosing: (messageId, closing, over) => this.#closing(messageId, closing, over),
    };
    this.turn = turn ? new Turn(this.#context, turn) : undefined;
  }

  /** Call inside a commit. */
  static create(host: Host, audience: Audience, identity: Pick<ChatState, "id" | "agent" | "owner">): Chat {
    const chat = new Chat(host, audience, { ...identity, createdAt: clock.now(), revision: 0, turn: null, last: null });
    host.last(chat.#save);
    return chat;
  }

  get state(): Omit<ChatState, "turn"> {
    return this.#state;
  }

  /** `waiting` means for an answer. A response that is waiting for a subtask is still `running`. */
  get status(): ChatStatus {
    if (!this.turn) return "idle";
    return this.turn.state.phase.is !== "running" && this.turn.questions.open ? "waiting" : "running";
  }

  /** Whether messages are waiting behind questions that they might supersede. */
  get needsReview(): boolean {
    const phase = this.turn?.state.phase;
    return phase?.is === "paused" && !phase.reviewed && this.inbox.length > 0;
  }

  commit<T>(change: () => T): T {
    return this.host.commit(change);
  }

  dueAt(): number | null {
    return this.turn?.dueAt() ?? null;
  }

  wake(): void {
    this.expireApprovals();
    if (this.turn) this.commit(() => this.turn?.wake());
  }

  /** Also called before taking an answer, since the alarm may be late. */
  expireApprovals(): void {
    const { turn } = this;
    if (!turn || (turn.questions.expiresAt ?? Number.POSITIVE_INFINITY) > clock.now()) return;
    this.commit(() => {
      turn.questions.expire();
      turn.answered();
    });
  }

  /** A stored message, or the one in progress. */
  message(id: string): UIMessage | undefined {
    if (this.turn?.reply.id === id) return this.turn.reply.message;
    const found = this.transcript.find(id);
    return found && this.transcript.at(found.position);
  }

  /** Begins a turn for the message, or queues it behind the one in progress. */
  accept(incoming: Incoming): void {
    this.commit(() => {
      if (!this.turn) return this.#begin(incoming);
      this.inbox.push(incoming);
      this.turn.markReviewed(false);
    });
  }

  #begin({ message, replyId, sender, clientData }: Incoming): void {
    this.transcript.put(this.transcript.length, message);
    this.turn = new Turn(this.#context, {
      messageId: replyId,
      position: this.transcript.length,
      auth: sender.auth,
      clientData,
      startedAt: clock.now(),
      response: 0,
      phase: { is: "running" },
      streamKey: null,
      granted: [],
      asked: [],
      clientCalls: [],
      ignored: 0,
    });
    this.host.last(this.#save);
    this.turn.begin();
  }

  #closing(messageId: string, closing: Closing, over: boolean): void {
    this.#state = { ...this.#state, last: { ...closing, messageId, at: clock.now() } };
    this.host.last(this.#save);
    const parts = this.turn?.reply.message.parts ?? [];
    this.host.after(() => this.audience.close(messageId, parts, closing));
    if (!over) return;

    this.turn = undefined;
    this.approvals.forget();
    const next = this.inbox.shift();
    if (next) this.#begin(next);
  }

  readonly #save = (): void => {
    const { status, turn } = this;
    const due = this.dueAt();
    const now = clock.now();
    const news = JSON.stringify([status, turn?.reply.id, turn?.state.phase.is === "running" || due]);
    if (news !== this.#traced) {
      this.#traced = news;
      this.#state = { ...this.#state, revision: this.#state.revision + 1 };
      const { last, ...chat } = this.#state;
      const dueAt = due === null ? null : Math.max(due, now);
      this.#tracer.record({ table: "chats", row: { ...chat, status, updatedAt: now, dueAt } });
    }
    this.host.storage.writeJson("chat", { ...this.#state, turn: turn?.state ?? null } satisfies ChatState);
  };
}
