import { watchSilence } from "../backoff.ts";
import { networkError, StintClientError } from "../error.ts";
import { type Http, stringify } from "../http.ts";
import type { Frame, Request } from "./frames.ts";

const PING_AFTER_SECONDS = 15;
const DEAD_AFTER_SECONDS = 30;
/** The server's limit on a frame. Far past it the runtime closes the socket, and the frame would be resent for ever. */
const MAX_FRAME_BYTES = 24 * 1024 * 1024;

interface Socket {
  readonly bufferedAmount?: number;
  send(data: string): void;
  close(): void;
  addEventListener(type: "open" | "message" | "close" | "error", listener: (event: { data: string }) => void): void;
}

export interface Address {
  agent: string;
  chatId: string;
}

export interface Listener {
  frame(frame: Frame): void;
  /** The request was refused, or the connection has gone. Nothing follows. */
  fail(error: StintClientError): void;
}

/** One socket to a chat, from opening to loss. It routes frames to their requests. */
export class ChatConnection {
  /** Whether the server was answering on it, so that the next connection need not wait long. */
  worked = false;
  readonly #life = new AbortController();
  /** Aborted when the connection is lost. A request over HTTP takes it too, so that it cannot hang on a dead network. */
  readonly signal = this.#life.signal;
  readonly #listeners = new Map<string, Listener>();
  readonly #silence = watchSilence((seconds) => this.#checkPulse(seconds));
  readonly #opened: Promise<boolean>;
  #settle = (_opened: boolean) => {};
  #requests = 0;
  #buffered = 0;
  #open = false;

  /** One try. It throws the server's reason for refusing, or a transient error. */
  static async open(http: Http, { agent, chatId }: Address, signal: AbortSignal): Promise<ChatConnection> {
    const token = await http.credentials.get();
    signal.throwIfAborted();
    // URLs reach logs. A public token is a JWT, and anything else may be the secret key.
    if (token !== undefined && !/^eyJ[\w-]+\.[\w-]+\.[\w-]+$/.test(token)) {
      const message =
        "A chat's socket needs a public token, never the secret key or an API key. Make one with createPublicToken.";
      throw new StintClientError("unauthorized", message);
    }
    const url = http.url("GET /v1/agents/{agent}/chat/{chatId}/ws", [agent, chatId], { token });
    const Constructor = http.options.WebSocket ?? globalThis.WebSocket;
    if (!Constructor) {
      throw new StintClientError(
        "invalid_request",
        "This runtime has no WebSocket. Pass one as the option `WebSocket`.",
      );
    }
    const connection = new ChatConnection(new Constructor(url.href.replace(/^http/, "ws")) as Socket, signal, () =>
      http.credentials.discard(token),
    );
    if (await connection.#opened) return connection;

    // A browser hides why an upgrade failed. This route makes the same checks, and also renews an expired token.
    const probe = await http.send("GET /v1/agents/{agent}/chat/{chatId}/stream", [agent, chatId], { signal });
    probe.body?.cancel().catch(() => {});
    throw networkError("The chat's WebSocket would not open. Check that nothing in between blocks WebSockets.");
  }

  private constructor(
    private readonly socket: Socket,
    private readonly owner: AbortSignal,
    private readonly onExpired: () => void,
  ) {
    this.#opened = new Promise((resolve) => {
      this.#settle = resolve;
    });
    socket.addEventListener("open", () => {
      this.#open = true;
      this.#settle(true);
    });
    socket.addEventListener("message", ({ data }) => this.#receive(data));
    socket.addEventListener("close", this.close);
    socket.addEventListener("error", this.close);
    owner.addEventListener("abort", this.close);
  }

  get lost(): boolean {
    return this.signal.aborted;
  }

  /** Returns a function that stops listening. Whatever the request began goes on. */
  request(request: Request, listener: Listener): () => void {
    this.signal.throwIfAborted();
    const requestId = String(++this.#requests);
    const text = stringify({ requestId, ...request });
    if (text.length > MAX_FRAME_BYTES / 3 && new Blob([text]).size > MAX_FRAME_BYTES) {
      throw new StintClientError("too_large", "That is too large to send. Upload files elsewhere and send their URLs.");
    }
    this.#listeners.set(requestId, listener);
    this.socket.send(text);
    this.#buffered = this.socket.bufferedAmount ?? 0;
    return () => {
      if (this.#listeners.delete(requestId)) this.socket.send(stringify({ type: "abort", requestId }));
    };
  }

  /** It does not wait for the other end, which may be gone. */
  readonly close = (): void => {
    if (this.lost) return;
    const loss = networkError("The connection to the chat was lost.");
    this.#life.abort(loss);
    this.#silence.stop();
    this.owner.removeEventListener("abort", this.close);
    this.#settle(false);
    this.socket.close();
    const listeners = [...this.#listeners.values()];
    this.#listeners.clear();
    for (const listener of listeners) listener.fail(loss);
  };

  #receive(data: string): void {
    this.#silence.heard();
    if (data === "pong" || this.lost) return;
    const frame: (Frame | { type: "error"; code: string; errorText: string }) & { requestId: string } =
      JSON.parse(data);
    const listener = this.#listeners.get(frame.requestId);
    // The cure for these two is a new connection, on which every request is made again.
    if (frame.type === "error" && /^(token_expired|unavailable)$/.test(frame.code)) {
      if (frame.code === "token_expired") this.onExpired();
      this.worked = false;
      this.close();
      return;
    }
    this.worked = true;
    if (/^(end|no-active|result|error)$/.test(frame.type)) this.#listeners.delete(frame.requestId);
    if (frame.type === "error") listener?.fail(new StintClientError(frame.code, frame.errorText));
    else listener?.frame(frame);
  }

  #checkPulse(silentSeconds: number): void {
    // A ping would wait behind a large upload, whose progress is as good a sign.
    const buffered = this.socket.bufferedAmount ?? 0;
    if (buffered > 0 && buffered < this.#buffered) this.#silence.heard();
    else if (silentSeconds >= DEAD_AFTER_SECONDS) this.close();
    else if (silentSeconds === PING_AFTER_SECONDS && this.#open) this.socket.send("ping");
    this.#buffered = buffered;
  }
}
