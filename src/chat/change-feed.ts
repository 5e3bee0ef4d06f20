import type { Host } from "../platform/host.ts";
import { writeCursor } from "../platform/http.ts";
import type { Change, ChangeFrame, ChangeListener, LiveState } from "./change-frames.ts";
import type { Chat } from "./chat.ts";
import { toChatResource } from "./resources.ts";
import type { ChatSockets } from "./sockets.ts";

/** Past this many changes in one commit, the newest page is less to send. */
const MAX_CHANGES = 200;

/** Keeps the sockets that watch a chat in step with it. They get what changed, so nothing grows with the history. */
export class ChangeFeed implements ChangeListener {
  /** Null when too much has changed to list. */
  #changes: Change[] | null = [];
  #told: string | undefined;

  constructor(
    private readonly host: Host,
    private readonly sockets: ChatSockets,
    private readonly chat: () => Chat | undefined,
  ) {}

  note(change?: Change | "everything"): void {
    if (!this.sockets.watched) {
      this.#told = undefined;
      return;
    }
    if (change === "everything" || (this.#changes?.length ?? 0) >= MAX_CHANGES) this.#changes = null;
    else if (change) this.#changes?.push(change);
    this.host.last(this.#afterCommit);
  }

  snapshot(limit: number): ChangeFrame {
    const chat = this.chat();
    const { data = [], next } = chat?.transcript.page(undefined, limit) ?? {};
    const queued = chat?.inbox.messages() ?? [];
    return {
      type: "snapshot",
      ...this.#liveState(),
      messages: data,
      nextCursor: next ? writeCursor(next) : null,
      queued,
    };
  }

  readonly #afterCommit = (): void => this.host.after(() => this.#tell());

  #tell(): void {
    const changes = this.#changes;
    this.#changes = [];
    if (!this.chat()) return;
    const liveState = this.#liveState();
    const told = JSON.stringify(liveState);
    if (changes?.length === 0 && told === this.#told) return;
    this.#told = told;
    this.sockets.tell((limit) => (changes ? { type: "update", ...liveState, changes } : this.snapshot(limit)));
  }

  #liveState(): LiveState {
    const chat = this.chat();
    const responding = chat?.turn && chat.turn.state.phase.is !== "paused" ? chat.turn.reply.id : null;
    const last = chat?.state.last;
    return {
      chat: chat ? toChatResource(chat) : null,
      responding,
      error: last && "error" in last ? last.error : null,
      clientCalls: chat?.turn?.questions.pendingCalls ?? [],
      working: chat?.turn?.working ?? null,
    };
  }
}
