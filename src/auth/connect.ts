import type { ObjectClass } from "../platform/calls.ts";
import { clock, within } from "../platform/clock.ts";
import { receiptsAsRead } from "../platform/flow.ts";
import type { Principal } from "../platform/principal.ts";
import { closeQuietly, connect, wiring } from "../platform/sockets.ts";
import { isRevocable, stands } from "./keys/active.ts";

/** With the credential cache's 5 s, this ends a socket within 10 s of a revocation. */
const CHECK_EVERY_MS = 2000;
const CHECK_LIMIT_MS = 3000;
const [POLICY_VIOLATION, TRY_AGAIN] = [1008, 1013];

/**
 * Opens a socket to a chat or run. One that rests on a key or a session passes through the Worker, which closes it
 * when that is withdrawn. The object could not watch for that and still hibernate.
 */
export async function connectAs<Peer extends { principal: Principal; relayed?: true }>(
  name: ObjectClass,
  id: string,
  peer: Peer,
): Promise<Response> {
  // A caller that relays the socket itself also sends the receipts.
  const givesReceipts = !peer.relayed && isRevocable(peer.principal);
  const upgraded = await connect(name, id, givesReceipts ? { ...peer, relayed: true } : peer);
  const inner = upgraded.webSocket;
  if (!inner || !isRevocable(peer.principal)) return upgraded;

  const { socket: outer, response } = wiring.open();
  let open = true;
  let cancel = clock.after(CHECK_EVERY_MS, check);

  function close(code: number, reason: string): void {
    open = false;
    cancel();
    for (const socket of [outer, inner as WebSocket]) closeQuietly(socket, code, reason);
  }

  async function check(): Promise<void> {
    try {
      if (!(await within(CHECK_LIMIT_MS, () => stands(peer.principal))))
        close(POLICY_VIOLATION, "The key or session has ended.");
      else if (open) cancel = clock.after(CHECK_EVERY_MS, check);
    } catch {
      close(TRY_AGAIN, "The key or session could not be checked.");
    }
  }

  const sent = givesReceipts ? receiptsAsRead(inner, outer) : undefined;
  for (const [from, to] of [
    [inner, outer],
    [outer, inner],
  ] as const) {
    from.binaryType = "arraybuffer";
    from.addEventListener("message", ({ data }) => {
      if (!open) return;
      to.send(data);
      if (from === inner) sent?.(data as string);
    });
    // Codes such as 1006 can be received, but not sent.
    from.addEventListener("close", ({ code, reason }) =>
      close(code === 1000 || code === POLICY_VIOLATION ? code : TRY_AGAIN, reason),
    );
    from.addEventListener("error", () => close(TRY_AGAIN, "The connection was lost."));
    from.accept();
  }
  return response;
}
