import { Buffer } from "node:buffer";
import { unescape as percentDecode } from "node:querystring";
import { clock, within } from "../../platform/clock.ts";
import { isOutage } from "../../platform/outage.ts";
import type { Failure } from "../backlog.ts";

export const TIMEOUT_MS = 15_000;

interface Post {
  body: string;
  headers?: Record<string, string>;
  /** Finds a reason in a refusal. By default none is read: many servers echo the path, which may be a secret. */
  reason?(response: Response): Promise<string | undefined>;
}

/** Posts JSON, and judges the answer as Standard Webhooks advises. A failure names no more of the URL than its host. */
export async function post(address: string, { body, headers, reason }: Post): Promise<Failure | null> {
  const url = new URL(address);
  const all = { "content-type": "application/json", "user-agent": "Stint", ...takeCredentials(url), ...headers };
  let timeout: AbortSignal | undefined;
  try {
    return await within(TIMEOUT_MS, async (signal) => {
      timeout = signal;
      const response = await fetch(url, { method: "POST", headers: all, body, redirect: "manual", signal });
      const why = response.ok ? undefined : await reason?.(response);
      if (!response.bodyUsed) response.body?.cancel().catch(() => {});
      return response.ok ? null : refusal(url.host, response, why);
    });
  } catch {
    // The runtime's own message may quote the URL.
    if (timeout?.aborted) return { error: `${url.host} did not answer within ${TIMEOUT_MS / 1000} s.` };
    return { error: `Could not reach ${url.host}. Check the URL, and that the server is up.` };
  }
}

/** `fetch` does not send the credentials in a URL. */
function takeCredentials(url: URL): Record<string, string> {
  if (!url.username && !url.password) return {};
  const pair = Buffer.from(percentDecode(`${url.username}:${url.password}`));
  Object.assign(url, { username: "", password: "" });
  return { authorization: `Basic ${pair.toString("base64")}` };
}

function refusal(host: string, { status, headers }: Response, why: string | undefined): Failure {
  const fix = status >= 300 && status < 400 ? " Redirects are not followed: give the final URL." : "";
  const after = headers.get("retry-after") ?? "";
  const asked = /^\d+$/.test(after) ? Number(after) * 1000 : Date.parse(after) - clock.now();
  return {
    error: `${host} answered ${status}${why ? ` (${why})` : ""}.${fix}`,
    gone: status === 410,
    slowDownMs: asked > 0 ? asked : isOutage(status) ? 0 : undefined,
  };
}
