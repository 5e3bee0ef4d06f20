/** One end of a WebSocket in memory. */
export class Socket {
  onMessage: (data: string) => void = () => {};
  onClose: () => void = () => {};
  open = true;
  #peer: Socket = this;
  #attachment: unknown = null;

  /** The object's end, and a response that carries the other. Node's `Response` refuses the status 101. */
  static pair(): { socket: WebSocket; response: Response } {
    const [client, server] = [new Socket(), new Socket()];
    client.#peer = server;
    server.#peer = client;
    return { socket: server as unknown as WebSocket, response: Object.assign(new Response(), { webSocket: client }) };
  }

  get readyState(): number {
    return this.open ? WebSocket.OPEN : WebSocket.CLOSED;
  }

  accept(): void {}

  send(data: string): void {
    if (!this.open) throw new TypeError("Can't call WebSocket send() after close().");
    this.#peer.onMessage(data);
  }

  close(): void {
    if (!this.open) return;
    this.open = false;
    this.#peer.open = false;
    this.#peer.onClose();
  }

  serializeAttachment(value: unknown): void {
    this.#attachment = structuredClone(value);
  }

  deserializeAttachment(): unknown {
    return structuredClone(this.#attachment);
  }
}
