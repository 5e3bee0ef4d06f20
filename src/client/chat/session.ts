import type { ChatInit, UIMessage } from "ai";
import { StintClientError } from "../error.ts";
import { type Http, randomId } from "../http.ts";
import { type Action, actOn } from "./actions.ts";
import { answerRequest, ClientTools, type ToolAnswer, type ToolCall } from "./client-tools.ts";
import type { Address, ChatConnection } from "./connection.ts";
import { type Builder, Follower } from "./follower.ts";
import { Link } from "./link.ts";
import { EMPTY, latestId, type Mirror } from "./mirror.ts";
import { type ChatView, type SessionState, viewOf } from "./view.ts";
import { Watch } from "./watch.ts";

/** Read at each use, so that they can change. */
export interface SessionSettings
  extends Pick<ChatInit<UIMessage>, "onData" | "onFinish" | "onError" | "dataPartSchemas" | "messageMetadataSchema"> {
  clientData?: unknown;
  pageSize?: number;
  onToolCall?(call: { toolCall: ToolCall }): unknown;
}

const INITIAL: SessionState = {
  mirror: EMPTY,
  connection: "connecting",
  loaded: false,
  loadingOlder: false,
  sending: [],
  unsent: [],
  answered: [],
  error: undefined,
};

/**
 * One tab's part in a chat, in no framework. It mirrors the server, follows the reply in flight, and carries out the
 * person's commands in order, each until the server has taken or refused it. Making one starts nothing.
 */
export class ChatSession<Chat extends Builder = Builder> {
  readonly builder: Chat;
  readonly #follower: Follower;
  readonly #watch: Watch;
  readonly #tools: ClientTools;
  readonly #subscribers = new Set<() => void>();
  #state = INITIAL;
  #link: Link | undefined;
  #holders = 0;
  #commands: Promise<unknown> = Promise.resolve();
  /** The error that stands for the server's word on the latest response. */
  #failure: Error | undefined;

  constructor(
    private readonly http: Http,
    private readonly address: Address,
    private readonly settings: () => SessionSettings,
    createChat: (init: ChatInit<UIMessage>) => Chat,
  ) {
    this.#tools = new ClientTools(address.chatId);
    this.#watch = new Watch(http, address.chatId, () => settings().pageSize);
    this.#follower = new Follower(
      () => this.builder,
      () => this.#watch.mirror.responding,
    );
    this.builder = createChat({
      id: address.chatId,
      transport: this.#follower.transport,
      dataPartSchemas: settings().dataPartSchemas,
      messageMetadataSchema: settings().messageMetadataSchema,
      // The view has the status, as `working`.
      onData: (part) => part.type === "data-stint-status" || settings().onData?.(part),
      onFinish: (ending) => ending.isAbort || settings().onFinish?.({ ...ending, messages: this.view.messages }),
      // A failed response is reported from the mirror. Anything else is this page's: a schema, or a callback.
      onError: (error) => this.#follower.isFromServer(error) || this.#report(error),
    });
  }

  get view(): ChatView {
    return viewOf(this.#state, this.builder.messages.at(-1));
  }

  readonly getState = (): SessionState => this.#state;

  readonly subscribe = (subscriber: () => void): (() => void) => {
    this.#subscribers.add(subscriber);
    return () => this.#subscribers.delete(subscriber);
  };

  /** Stays connected until released. Commands hold it too, so that leaving a chat loses nothing that was sent. */
  hold(): () => void {
    if (this.#holders++ === 0 || this.#link?.closed) this.#connect();
    return () => {
      if (--this.#holders === 0) this.#link?.close();
    };
  }

  send(message: UIMessage, clientData = this.settings().clientData): Promise<boolean> {
    const others = (messages: UIMessage[]) => messages.filter(({ id }) => id !== message.id);
    const { sending, unsent } = this.#state;
    this.#set({ sending: [...others(sending), message], unsent: others(unsent) });
    this.#tools.claimReplyTo(message.id);
    let tries = 0;
    const request = { type: "send", messages: [message], body: { clientData } } as const;
    const sent = this.#command(async (connection) => {
      const again = tries++ > 0;
      // The chat may show that the first try arrived. If not, the server knows a repeat by its id.
      if (again && !this.#state.sending.includes(message)) return;
      await this.#follower.request(connection, request, { adopt: !again }); // a repeat's reply may be long over
    });
    return this.#outcome(sent, (taken) => ({
      sending: others(this.#state.sending),
      unsent: taken ? this.#state.unsent : [...this.#state.unsent, message],
    }));
  }

  /** Unlike the other commands, it throws if it is refused. */
  act(action: Action): Promise<unknown> {
    return actOn(this.view.messages, action, (named) => this.#act(named));
  }

  #act(action: Action): Promise<unknown> {
    const body = { clientData: this.settings().clientData };
    const request = { type: "action", action, idempotencyKey: randomId(), body } as const;
    let before: string | undefined;
    return this.#command(async (connection) => {
      before ??= latestId(this.#watch.mirror) ?? "";
      const result = await new Promise((resolve, fail) => {
        connection.request(request, { fail, frame: (frame) => frame.type === "result" && resolve(frame.result) });
      });
      const after = latestId(this.#watch.mirror);
      if (after && after !== before) this.#tools.claim(after);
      this.#runTools();
      return result;
    });
  }

  change(action: Action): Promise<boolean> {
    return this.#outcome(this.act(action));
  }

  answerApproval({ id, approved, reason }: { id: string; approved: boolean; reason?: string }): Promise<boolean> {
    this.#set({ answered: [...this.#state.answered, id] });
    const ids: [string, string] = [this.address.chatId, id];
    const answered = this.#command(({ signal }) =>
      this.http.json("POST /v1/chats/{chatId}/approvals/{id}", ids, { body: { approved, reason }, signal }),
    );
    return this.#outcome(answered, (taken) => ({
      answered: this.#state.answered.filter((other) => taken || other !== id),
    }));
  }

  answerTool(answer: ToolAnswer): Promise<boolean> {
    const answered = this.#command((connection) =>
      this.#follower.request(connection, answerRequest(this.view.messages, answer), { adopt: false }),
    );
    return this.#outcome(answered);
  }

  stop(): Promise<boolean> {
    // It is for the turn that the person saw, or has just asked for. After an outage, that may be over.
    const target = this.#commands.then(() => latestId(this.#watch.mirror));
    const stopped = this.#command(async ({ signal }) => {
      const id = await target;
      if (!id || id !== latestId(this.#watch.mirror)) return;
      await this.http.json("POST /v1/chats/{chatId}/stop", [this.address.chatId], { signal });
    });
    return this.#outcome(stopped);
  }

  async loadOlder(): Promise<void> {
    if (this.#state.loadingOlder || this.#watch.mirror.nextCursor === null) return;
    this.#set({ loadingOlder: true });
    await this.#watch.loadOlder().catch((error) => this.#report(error));
    this.#set({ loadingOlder: false, mirror: this.#watch.mirror });
  }

  discard(messageId: string): void {
    this.#set({ unsent: this.#state.unsent.filter(({ id }) => id !== messageId) });
  }

  clearError(): void {
    if (this.#state.connection !== "closed") this.#set({ error: undefined });
  }

  #connect(): void {
    const link = new Link(this.http, this.address, () => this.#set({ connection: "reconnecting" }));
    this.#link = link;
    if (this.#state.connection === "closed") this.#set({ error: undefined });
    this.#set({ connection: "connecting" });
    const watching = link.persist((connection) =>
      this.#watch.run(connection, (mirror) => this.#mirrored(mirror, connection)),
    );
    watching.catch((error) => {
      if (link.closed) return;
      link.close(error);
      this.#watch.mirror = error.code === "chat_erased" ? EMPTY : { ...this.#watch.mirror, responding: null };
      this.#set({ connection: "closed", mirror: this.#watch.mirror });
      this.#report(error);
    });
  }

  #mirrored(mirror: Mirror, connection: ChatConnection): void {
    const { sending, error, mirror: before } = this.#state;
    const isNew = ({ id }: UIMessage) => ![mirror.messages, mirror.queued].some((all) => all.some((m) => m.id === id));
    const is = mirror.error;
    // Two responses in a row can fail with the same words.
    const movedOn = mirror.responding !== before.responding || latestId(mirror) !== latestId(before);
    const failed = is && (is !== before.error || movedOn);
    this.#set({
      mirror,
      connection: "open",
      loaded: true,
      sending: sending.filter(isNew),
      error: !is && error === this.#failure ? undefined : error,
    });
    this.#follower.sync(connection);
    if (failed) {
      this.#failure = new StintClientError("turn_failed", is);
      this.#report(this.#failure);
    }
    this.#runTools();
  }

  #runTools(): void {
    // A session that only its commands hold has been left, and nobody is there to run anything.
    if (this.#subscribers.size === 0) return;
    for (const toolCall of this.#tools.due(this.#watch.mirror)) {
      Promise.resolve()
        .then(() => this.settings().onToolCall?.({ toolCall }))
        .catch((error) => this.#report(error));
    }
  }

  /** In order, so that "approve, then type" is not taken for "type instead of approving". */
  #command<T>(work: (connection: ChatConnection) => Promise<T>): Promise<T> {
    const release = this.hold();
    this.clearError();
    const done = this.#commands.then(() =>
      (this.#link as Link).persist(async (connection) => {
        await this.#watch.current(connection);
        return work(connection);
      }),
    );
    this.#commands = done.catch(() => {}).then(release);
    return done;
  }

  /** A command is mostly called from an event handler, where a rejection would go unhandled. */
  async #outcome(command: Promise<unknown>, after?: (taken: boolean) => Partial<SessionState>): Promise<boolean> {
    const refusal = await command.then(
      () => undefined,
      (error: Error) => error,
    );
    this.#set(after?.(!refusal) ?? {});
    if (refusal) this.#report(refusal);
    return !refusal;
  }

  #report(error: Error): void {
    if (error === this.#state.error) return;
    this.#set({ error });
    this.settings().onError?.(error);
  }

  #set(change: Partial<SessionState>): void {
    this.#state = { ...this.#state, ...change };
    for (const subscriber of this.#subscribers) subscriber();
  }
}
