import { type Frame, Outlet } from "../platform/flow.ts";
import { isExpired, type Principal } from "../platform/principal.ts";
import { accept, closeQuietly } from "../platform/sockets.ts";

/** Who asks to follow a run. */
export interface Follower {
  principal: Principal;
  /** The position of the last stream event that it has. */
  after: number;
  /** The Worker passes its frames on, and sends receipts for them. */
  relayed?: true;
}

type Attachment = Principal & Pick<Follower, "relayed">;

/** The sockets that follow a run. Each is sent events no faster than its client reads. */
export class Followers {
  readonly #outlets = new Map<WebSocket, Outlet>();

  constructor(private readonly ctx: DurableObjectState) {}

  admit({ principal, relayed }: Follower): { socket: WebSocket; response: Response } {
    return accept(this.ctx, { ...principal, relayed } satisfies Attachment);
  }

  /** A consumer's or a runner's socket has no principal. */
  all(): WebSocket[] {
    return this.ctx
      .getWebSockets()
      .filter((socket) => socket.readyState === WebSocket.OPEN && this.principalOn(socket).auth !== undefined);
  }

  principalOn(socket: WebSocket): Principal {
    return socket.deserializeAttachment();
  }

  send(socket: WebSocket, frames: Frame[]): void {
    if (isExpired(this.principalOn(socket))) this.leave(socket, 1008, "The token has expired.");
    for (const frame of frames) if (socket.readyState === WebSocket.OPEN) this.#outlet(socket).send(frame);
  }

  /** Closes the socket once it has been sent all that is waiting. */
  end(socket: WebSocket): void {
    this.send(socket, [() => void this.leave(socket)]);
  }

  takeReceipt(socket: WebSocket, text: string): void {
    this.#outlets.get(socket)?.takeReceipt(text);
  }

  leave(socket: WebSocket, code?: number, reason?: string): void {
    this.#outlets.get(socket)?.discard();
    this.#outlets.delete(socket);
    closeQuietly(socket, code, reason);
  }

  #outlet(socket: WebSocket): Outlet {
    const outlet = this.#outlets.get(socket);
    if (outlet) return outlet;
    const { relayed }: Attachment = socket.deserializeAttachment();
    this.#outlets.set(socket, new Outlet(socket, relayed === true, () => this.leave(socket)));
    return this.#outlet(socket);
  }
}
