import { randomId } from "../engine/ids.ts";
import { closeQuietly, connect } from "../platform/sockets.ts";

/** What a consumer's socket says of it. A follower's has a principal instead. */
export interface Claimant {
  claimant: string;
}

/**
 * A consumer's socket to the run's object. Nothing is sent on it. Code that computes without yielding stops the
 * heartbeats of every run in its isolate, but the runtime keeps their sockets open, and closes them if the consumer
 * dies. So the object can tell busy from dead. Unlike a call left pending, the socket lets the object sleep.
 */
export class Presence {
  readonly claimant = randomId("claim");
  #socket: WebSocket | null | undefined;
  #closed = false;

  constructor(private readonly runId: string) {}

  get open(): boolean {
    return this.#socket?.readyState === WebSocket.OPEN;
  }

  /** Opens it, or opens it again after the object has reset. Never throws: without it, heartbeats keep the lease. */
  async keep(): Promise<void> {
    if (this.open) return;
    const peer: Claimant = { claimant: this.claimant };
    const response = await connect("StintRun", this.runId, peer).catch(() => undefined);
    this.#socket = response?.webSocket;
    this.#socket?.accept();
    if (this.#closed) this.close();
  }

  close(): void {
    this.#closed = true;
    if (this.#socket) closeQuietly(this.#socket);
  }
}

/** The sockets of a run's object. */
export class RunSockets {
  constructor(private readonly ctx: DurableObjectState) {}

  followers(): WebSocket[] {
    return this.ctx.getWebSockets().filter((socket) => claimantOn(socket) === undefined);
  }

  isPresent(claimant: string): boolean {
    return this.ctx
      .getWebSockets()
      .some((socket) => claimantOn(socket) === claimant && socket.readyState === WebSocket.OPEN);
  }
}

function claimantOn(socket: WebSocket): string | undefined {
  return (socket.deserializeAttachment() as Partial<Claimant> | null)?.claimant;
}
