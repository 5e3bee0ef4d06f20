import { DurableObject } from "#workers";
import { type ApprovalAnswer, actorOf } from "../approvals/answering.ts";
import { approvalMigrations } from "../approvals/schema.ts";
import type { Approval } from "../approvals/store.ts";
import { type Action, mayUseChat, type Principal, requireChat } from "../auth/principal.ts";
import { quote, StintError } from "../engine/stint-error.ts";
import { answer } from "../platform/calls.ts";
import { earliest } from "../platform/clock.ts";
import { Host } from "../platform/host.ts";
import { refusalOf, refusalResponse, writeCursor } from "../platform/http.ts";
import { InOrder } from "../platform/in-order.ts";
import type { Mail, Result } from "../platform/mail.ts";
import type { Letter } from "../platform/outbox.ts";
import { visitorOf } from "../platform/sockets.ts";
import { traceCouriers } from "../traces/tracer.ts";
import { applyAnswers, supersede } from "./answers.ts";
import { Audience, type Visitor } from "./audience.ts";
import { Chat } from "./chat.ts";
import { type ClientFrame, readFrame, requestIdIn } from "./frames.ts";
import { toChatResource } from "./resources.ts";
import { chatMigrations } from "./schema.ts";
import { messageNotFound, opening, resumable, send } from "./sends.ts";
import type { ChatState } from "./state.ts";

/** One for each chat. It checks who is asking, and leaves the rest to `Chat`. */
export class StintChat extends DurableObject {
  readonly #host: Host = new Host(this.ctx, {
    migrations: { ...chatMigrations, ...approvalMigrations },
    couriers: traceCouriers,
    dueAt: () => {
      const reviewAt = this.#commands.busy ? this.#host.watchdog() : 0;
      return earliest(this.#chat?.dueAt(), this.#chat?.needsReview ? reviewAt : null);
    },
    wake: () => {
      const chat = this.#chat;
      chat?.wake();
      if (chat?.needsReview) this.#host.background(this.#commands.run(() => supersede(chat)));
    },
  });
  readonly #audience = new Audience(this.ctx);
  #chat = this.#load();
  /** Commands can await an approver function. They still take effect in the order in which they arrived. */
  readonly #commands = new InOrder();

  override alarm(): void {
    this.#host.alarm();
  }

  wake() {
    return answer(() => this.#host.alarm());
  }

  receive(letters: Letter<Mail>[]) {
    return answer(() => {
      const turn = this.#chat?.turn;
      const results = letters.filter((letter): letter is Letter<Result> => letter.message.type === "result");
      if (turn) for (const result of results) this.#host.receive(() => turn.receive(result));
    });
  }

  create(identity: Pick<ChatState, "id" | "agent" | "owner">) {
    return answer(() => {
      const chat = this.#chat ?? this.#host.commit(() => this.#create(identity));
      if (chat.state.agent === identity.agent && chat.state.owner === identity.owner) return toChatResource(chat);
      throw new StintError(
        "chat_conflict",
        `Chat ${quote(identity.id)} exists, with another agent or owner. Use a new id.`,
      );
    });
  }

  read(principal: Principal, id: string) {
    return answer(() => toChatResource(this.#require(principal, "read", id)));
  }

  /** A stream of JSON, since a page can be larger than a call may return. */
  messages(principal: Principal, id: string, before: number | undefined, limit: number) {
    return answer(() => {
      const { transcript, inbox } = this.#require(principal, "read", id);
      const { data, next } = transcript.page(before, limit);
      const queued = before === undefined ? inbox.all().map(({ message }) => message) : [];
      return Response.json({ data, nextCursor: next && writeCursor(next), queued }).body as ReadableStream;
    });
  }

  stop(principal: Principal, id: string) {
    return answer(() => {
      const chat = this.#require(principal, "write", id);
      const { turn } = chat;
      if (turn) chat.commit(() => turn.stop(actorOf(principal)));
      return toChatResource(chat);
    });
  }

  answerApproval(principal: Principal, id: string, given: ApprovalAnswer) {
    return answer(() =>
      this.#commands.run(async () => {
        const chat = this.#require(principal, "write", id);
        await applyAnswers(chat, principal, { approvals: [given], calls: new Map() });
        return chat.approvals.describe(chat.approvals.get(given.id) as Approval);
      }),
    );
  }

  /** Opens a socket. Only the Worker can call this, and it has authenticated the visitor. */
  override fetch(request: Request): Response {
    const visitor = visitorOf<Visitor>(request);
    try {
      const identity = this.#chat?.state ?? { id: visitor.chatId, agent: visitor.agent };
      this.#admit(visitor, mayUseChat(visitor.principal, "write", identity) ? "write" : "read");
      return this.#audience.admit(visitor);
    } catch (error) {
      return refusalResponse(error);
    }
  }

  override async webSocketMessage(socket: WebSocket, data: string | ArrayBuffer): Promise<void> {
    const text = typeof data === "string" ? data : new TextDecoder().decode(data);
    try {
      const frame = readFrame(text);
      await this.#commands.run(() => this.#handle(socket, frame));
    } catch (error) {
      this.#audience.refuse(socket, requestIdIn(text), refusalOf(error));
    }
  }

  override webSocketClose(socket: WebSocket): void {
    this.#audience.leave(socket);
  }

  override webSocketError(socket: WebSocket): void {
    this.#audience.leave(socket);
  }

  async #handle(socket: WebSocket, frame: ClientFrame): Promise<void> {
    const audience = this.#audience;
    const { requestId } = frame;
    if (frame.type === "abort") return audience.detach(socket, requestId);

    const visitor = audience.visitor(socket);
    this.#admit(visitor, frame.type === "send" ? "write" : "read");
    audience.requireRoom(socket);
    // After a crash, a returning client need not wait for the alarm.
    this.#chat?.wake();

    if (frame.type !== "send") {
      const messageId = this.#chat && resumable(this.#chat);
      if (!this.#chat || !messageId) return audience.send(socket, { type: "no-active", requestId });
      return audience.open(socket, requestId, opening(this.#chat, messageId));
    }

    const { intent } = frame;
    const { principal, chatId: id, agent } = visitor;
    const copy = intent.type === "answer" ? intent.copy : undefined;
    if (copy && !this.#chat) throw messageNotFound(copy.id);
    const chat = this.#chat ?? this.#host.commit(() => this.#create({ id, agent, owner: principal.auth.subject }));
    const messageId = await send(chat, principal, intent);
    audience.open(socket, requestId, opening(chat, messageId, copy));
  }

  /** Checked for every frame: a token can expire, and someone else can create the chat, while a socket is open. */
  #admit({ principal, chatId, agent }: Visitor, action: Action): void {
    const state = this.#chat?.state;
    requireChat(principal, action, state ?? { id: chatId, agent });
    if (!state || state.agent === agent) return;
    const message = `Chat ${quote(chatId)} belongs to agent ${quote(state.agent)}. Use that agent, or a new chat id.`;
    throw new StintError("chat_conflict", message);
  }

  #require(principal: Principal, action: Action, id: string): Chat {
    requireChat(principal, action, this.#chat?.state ?? { id });
    if (this.#chat) return this.#chat;
    throw new StintError(
      "chat_not_found",
      `There is no chat ${quote(id)}. Send it a first message, or POST /v1/chats.`,
    );
  }

  #load(): Chat | undefined {
    const state = this.#host.storage.readJson<ChatState>("chat");
    return state && new Chat(this.#host, this.#audience, state);
  }

  #create(identity: Pick<ChatState, "id" | "agent" | "owner">): Chat {
    this.#chat = Chat.create(this.#host, this.#audience, identity);
    return this.#chat;
  }
}
