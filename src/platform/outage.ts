import { StintError } from "../engine/stint-error.ts";
import { clock } from "./clock.ts";

/** Together, within the 5 s that the shortest of its callers allows. */
const RETRY_DELAYS_MS = [200, 800, 2000];

/**
 * Whether a status says that the server is down or overloaded, rather than that the request is wrong. On Cloudflare,
 * `fetch` does not throw for a server that it cannot reach, as it does locally: it answers with 520 to 530.
 */
export function isOutage(status: number): boolean {
  return [429, 502, 503, 504].includes(status) || (status >= 520 && status <= 530);
}

/** For a request that someone is waiting on, and that is harmless to repeat. It throws `unavailable` if an outage lasts. */
export async function fetchWithRetries(url: string, init: RequestInit): Promise<Response> {
  for (let tries = 0; ; tries++) {
    const response = await fetch(url, init).catch(() => init.signal?.throwIfAborted());
    if (response && !isOutage(response.status)) return response;
    await response?.body?.cancel();
    const delay = RETRY_DELAYS_MS[tries];
    if (delay === undefined) {
      const why = response ? `answered ${response.status}` : "could not be reached";
      throw new StintError("unavailable", `${new URL(url).origin} ${why}, and seems to be down. Try again shortly.`);
    }
    await new Promise<void>((resolve) => clock.after(delay, resolve));
  }
}
