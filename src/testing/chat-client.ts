import type { UIMessageChunk } from "ai";
import type { ChangeFrame } from "../chat/change-frames.ts";
import type { Frame } from "../chat/sockets.ts";
import type { Working } from "../chat/turn/working.ts";
import { StintError } from "../engine/stint-error.ts";
import { type DataPart, DataParts } from "./data-parts.ts";
import { bearer, request, type Sender } from "./requests.ts";
import type { Socket } from "./runtime/sockets.ts";
import type { World } from "./world.ts";

/** Talks to one chat as a browser does: through the app's routes, and over the socket protocol. */
export class ChatClient {
  readonly dataParts = new DataParts();
  /** What the person was told, if the latest response failed. */
  error: string | null = null;
  working: Working | null = null;
  /** By sender. */
  readonly #sockets = new Map<string, Socket>();
  readonly #unacknowledged = new Map<string, PromiseWithResolvers<void>>();
  /** The message that each open request is following, oldest first. */
  readonly #following = new Map<string, string>();
  #requests = 0;
  #watching: Promise<void> | undefined;
  #catchingUp = false;

  constructor(
    private readonly world: World,
    private readonly agent: string,
    private readonly chatId: string,
  ) {}

  /** Calls a route under `/v1/chats/:id`. With a body, it is a POST. */
  async call<T>(sender: Sender, path: string, body?: object): Promise<T> {
    const url = `/v1/chats/${encodeURIComponent(this.chatId)}${path}`;
    return (await request(this.world, await this.#bearer(sender), url, { body })).json<T>();
  }

  /** Resolves when the chat has taken the frame. The reply is followed from then on. */
  async send(sender: Sender, frame: object): Promise<void> {
    const socket = await this.#socket(sender);
    const requestId = `request_${++this.#requests}`;
    const acknowledged = Promise.withResolvers<void>();
    this.#unacknowledged.set(requestId, acknowledged);
    socket.send(JSON.stringify({ requestId, ...frame }));
    return acknowledged.promise.finally(() => this.#unacknowledged.delete(requestId));
  }

  /** From now on, also follows the responses that no send began, such as an action's. */
  watch(): Promise<void> {
    // A chat that cannot be watched refuses the test's own next request too, which says why.
    this.#watching ??= this.send("operator", { type: "watch", limit: 1 }).catch(() => {});
    return this.#watching;
  }

  #bearer(sender: Sender): Promise<string> {
    const chats = [this.chatId];
    return bearer(sender, { read: { chats }, write: { chats } });
  }

  async #socket(sender: Sender): Promise<Socket> {
    const name = JSON.stringify(sender);
    const known = this.#sockets.get(name);
    if (known?.open) return known;

    const path = `/v1/agents/${encodeURIComponent(this.agent)}/chat/${encodeURIComponent(this.chatId)}/ws`;
    const response = await request(this.world, await this.#bearer(sender), path, { headers: { upgrade: "websocket" } });
    const socket = response.webSocket as unknown as Socket;
    socket.onMessage = (data) => this.#receive(JSON.parse(data));
    socket.onClose = () => this.#lost();
    this.#sockets.set(name, socket);
    return socket;
  }

  #lost(): void {
    // A frame is handled before anything that it sets off can crash the chat.
    for (const { resolve } of this.#unacknowledged.values()) resolve();
    this.#following.clear();
    this.#watching = undefined;
    this.world.timeline.soon(() => void this.watch());
  }

  #receive(frame: Frame | (ChangeFrame & { requestId: string })): void {
    const { requestId } = frame;
    const request = this.#unacknowledged.get(requestId);
    if (frame.type === "error") request?.reject(new StintError(frame.code ?? "internal_error", frame.errorText ?? ""));
    else request?.resolve();

    if (frame.type === "start") this.#catchUp();
    if (frame.type === "chunk") this.#take(requestId, frame.chunk);
    if (frame.type === "end" || frame.type === "error") this.#following.delete(requestId);
    if (frame.type !== "snapshot" && frame.type !== "update") return;
    this.error = frame.error;
    this.working = frame.working;
    const { responding } = frame;
    // By the next turn, a send that began this response has been answered.
    if (responding) this.world.timeline.soon(() => this.#followerOf(responding) || this.#resume());
  }

  #resume(): void {
    this.send("operator", { type: "resume" }).catch(() => {});
  }

  #followerOf(messageId: string): string | undefined {
    return [...this.#following].find(([, followed]) => followed === messageId)?.[0];
  }

  /** The chunks that come at once after this may repeat what the client has. */
  #catchUp(): void {
    this.#catchingUp = true;
    queueMicrotask(() => {
      this.#catchingUp = false;
    });
  }

  #take(requestId: string, chunk: UIMessageChunk): void {
    if (chunk.type === "start" && chunk.messageId) this.#following.set(requestId, chunk.messageId);
    if (chunk.type === "data-stint-status") return;
    if (chunk.type === "reset-step") this.#catchUp();
    const messageId = this.#following.get(requestId) ?? "";
    if (!chunk.type.startsWith("data-") || this.#followerOf(messageId) !== requestId) return;

    this.dataParts.take(chunk as DataPart, messageId, this.#catchingUp);
  }
}
