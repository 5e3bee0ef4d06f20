import { randomId } from "../engine/ids.ts";
import { acceptOwn, closeQuietly, connect } from "../platform/sockets.ts";
import { Followers } from "./followers.ts";
import type { Fence } from "./protocol.ts";

/** What a consumer's socket says of it. A follower's has a principal instead. */
export interface Claimant {
  claimant: string;
}

/** What a runner's socket says of it. This one extends no lease, since it stays open through a partition. */
export interface Holder {
  fence: Fence;
  keyId: string | null;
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
  readonly followers: Followers;

  constructor(private readonly ctx: DurableObjectState) {
    this.followers = new Followers(ctx);
  }

  /** A run has one holder, so what earlier ones left open is closed. */
  acceptHolder(holder: Holder): Response {
    for (const socket of this.ctx.getWebSockets()) if (holderOn(socket)) closeQuietly(socket);
    return acceptOwn(this.ctx, holder).response;
  }

  isPresent(claimant: string): boolean {
    return this.ctx
      .getWebSockets()
      .some((socket) => claimantOn(socket) === claimant && socket.readyState === WebSocket.OPEN);
  }
}

export function holderOn(socket: WebSocket): Holder | undefined {
  const peer = socket.deserializeAttachment() as Holder | null;
  return peer?.fence === undefined ? undefined : peer;
}

function claimantOn(socket: WebSocket): string | undefined {
  return (socket.deserializeAttachment() as Partial<Claimant> | null)?.claimant;
}
