import type { UIMessageChunk } from "ai";
import type { Frame } from "../chat/audience.ts";
import { StintError } from "../engine/stint-error.ts";
import { bearer, request, type Sender } from "./requests.ts";
import type { Socket } from "./runtime/sockets.ts";
import type { World } from "./world.ts";

/** Talks to one chat as a browser does: through the app's routes, and over the socket protocol. */
export class ChatClient {
  /** By sender. */
  readonly #sockets = new Map<string, Socket>();
  readonly #unacknowledged = new Map<string, PromiseWithResolvers<void>>();
  #requests = 0;

  constructor(
    private readonly world: World,
    private readonly agent: string,
    private readonly chatId: string,
    private readonly onChunk: (chunk: UIMessageChunk) => void,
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
    // The frame was handled before anything that it set off could crash the chat.
    socket.onClose = () => {
      for (const { resolve } of this.#unacknowledged.values()) resolve();
    };
    this.#sockets.set(name, socket);
    return socket;
  }

  #receive(frame: Frame): void {
    const request = this.#unacknowledged.get(frame.requestId);
    if (frame.type === "error") request?.reject(new StintError(frame.code ?? "internal_error", frame.errorText ?? ""));
    else request?.resolve();
    if (frame.type === "chunk") this.onChunk(frame.chunk);
  }
}
