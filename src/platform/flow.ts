import { clock } from "./clock.ts";
import { closeQuietly } from "./sockets.ts";

// Sizes are in characters, or in bytes where the runtime counts them. The difference does not matter here.

/** How much a socket is sent ahead of what its client has read. The runtime holds a copy of that for each socket. */
const WINDOW = 256 * 1024;
const MAX_BACKLOG = 32 * 1024 * 1024;
const MAX_STALL_MS = 30_000;
/** Only whole frames are seen to leave, so a large one gets the time that it takes at this many bytes a millisecond. */
const SLOWEST_RATE = 50;
const RECEIPT_EVERY = WINDOW / 4;
const RECEIPT = /^read (\d{1,9})$/;
const TRY_AGAIN = 1013;

/** A function is called when its turn comes. So what it reads from storage takes no memory while it waits. */
export type Frame = object | (() => object | undefined);

/**
 * Sends an object's frames to one socket, no faster than its client reads. Frames that wait are not yet text, so they
 * share their content with every other socket's. The timer keeps the object, and so the backlog, from hibernating.
 */
export class Outlet {
  #backlog: { frame: Frame; size: number }[] = [];
  #backlogSize = 0;
  /** What a relay has yet to give a receipt for. */
  #unreceipted = 0;
  #moved = { at: 0, unread: 0 };
  #cancel = () => {};

  constructor(
    private readonly socket: WebSocket,
    /** The Worker reads this socket at once, whatever its own client does, and so it sends receipts. */
    private readonly relayed: boolean,
    private readonly onGone: () => void,
  ) {}

  send(frame: Frame): void {
    const waiting = this.#backlog.length > 0;
    if (!waiting && this.#unread < WINDOW) {
      this.#write(frame);
      return;
    }
    const size = typeof frame === "function" ? 0 : JSON.stringify(frame).length;
    this.#backlog.push({ frame, size });
    this.#backlogSize += size;
    if (this.#backlogSize > MAX_BACKLOG) this.#drop();
    else if (!waiting) this.#wait({ moved: true });
  }

  /** Whether the text was a relay's receipt. */
  takeReceipt(text: string): boolean {
    const size = this.relayed && RECEIPT.exec(text)?.[1];
    if (!size) return false;
    this.#unreceipted = Math.max(this.#unreceipted - Number(size), 0); // hibernation forgets the count
    this.#drain();
    return true;
  }

  /** Forgets the frames that are waiting. */
  discard(): void {
    this.#cancel();
    this.#backlog = [];
    this.#backlogSize = 0;
  }

  get #unread(): number {
    return this.relayed ? this.#unreceipted : (this.socket.bufferedAmount ?? 0);
  }

  #drain(): void {
    this.#cancel();
    const moved = this.#unread < Math.max(this.#moved.unread, WINDOW);
    let sent = 0;
    for (let next = this.#backlog[0]; next && this.#unread < WINDOW; next = this.#backlog[++sent]) {
      this.#backlogSize -= next.size;
      this.#write(next.frame);
    }
    this.#backlog.splice(0, sent);
    if (this.#backlog.length > 0) this.#wait({ moved });
  }

  /** No event says that a socket has room, so it is asked, less often the longer it has had none. */
  #wait({ moved }: { moved: boolean }): void {
    if (moved) this.#moved = { at: clock.now(), unread: this.#unread };
    const stalledMs = clock.now() - this.#moved.at;
    if (stalledMs > MAX_STALL_MS + this.#unread / SLOWEST_RATE) this.#drop();
    else this.#cancel = clock.after(this.relayed ? 1000 : Math.min(5 + stalledMs / 4, 1000), () => this.#drain());
  }

  #write(frame: Frame): void {
    try {
      const text: string | undefined = JSON.stringify(typeof frame === "function" ? frame() : frame);
      if (text === undefined) return;
      this.#unreceipted += text.length;
      this.socket.send(text);
    } catch {
      this.discard(); // a tab that has vanished must not disturb the others
      this.onGone();
    }
  }

  #drop(): void {
    this.discard();
    closeQuietly(this.socket, TRY_AGAIN, "The client was not reading. Connect again, and resume.");
    this.onGone();
  }
}

/** For a relay in the Worker. Call the result with each frame that its client has taken, to get more from the object. */
export function receiptsTo(socket: WebSocket): (frame: string) => void {
  let size = 0;
  return (frame) => {
    size += frame.length;
    if (size < RECEIPT_EVERY) return;
    try {
      socket.send(`read ${size}`);
    } catch {} // closed, so nothing more is wanted
    size = 0;
  };
}

/** The same, for a relay whose client has a socket too. Call the result with each frame that was sent to `client`. */
export function receiptsAsRead(socket: WebSocket, client: WebSocket): (frame: string) => void {
  const taken = receiptsTo(socket);
  const sent: string[] = [];
  const check = () => {
    if ((client.bufferedAmount ?? 0) < WINDOW) for (const frame of sent.splice(0)) taken(frame);
    else if (client.readyState === WebSocket.OPEN) clock.after(50, check);
  };
  return (frame) => {
    if (sent.push(frame) === 1) check();
  };
}
