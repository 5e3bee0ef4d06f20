import { env as workerEnv } from "cloudflare:workers";
import { StintError } from "../engine/stint-error.ts";

interface StintEnv {
  STINT_SECRET_KEY?: string;
  STINT_QUEUE?: Queue;
  STINT_VERSION?: WorkerVersionMetadata;
  LIBSQL_URL?: string;
  LIBSQL_AUTH_TOKEN?: string;
}

export const env = workerEnv as StintEnv;

export function secretKey(): string {
  const key = typeof env.STINT_SECRET_KEY === "string" ? env.STINT_SECRET_KEY.trim() : "";
  if (key) return key;
  throw new StintError(
    "missing_binding",
    "STINT_SECRET_KEY is not set, so Stint refuses every request. Make one with `openssl rand -hex 32`, then run `npx wrangler secret put STINT_SECRET_KEY`, or put it in .dev.vars for local work.",
  );
}

export function queue(): Queue {
  if (typeof env.STINT_QUEUE?.send === "function") return env.STINT_QUEUE;
  throw new StintError(
    "missing_binding",
    'The STINT_QUEUE binding is missing. Under [queues] in wrangler.toml, add producers = [{ binding = "STINT_QUEUE", queue = "stint" }] and consumers = [{ queue = "stint", max_batch_size = 6, max_batch_timeout = 0 }].',
  );
}

export function deployment(): string | null {
  return env.STINT_VERSION?.id ?? null;
}

const SECRET_NAME = /(KEY|TOKEN|SECRET|PASSWORD)$/i;
/** Shorter values would match ordinary words. */
const MIN_SECRET_LENGTH = 12;
let secrets: string[] | undefined;

/** Removes the Worker's secrets from text bound for a log or trace. A provider's error may echo its API key. */
export function redact(text: string): string {
  secrets ??= Object.entries(env).flatMap(([name, value]) =>
    SECRET_NAME.test(name) && typeof value === "string" && value.length >= MIN_SECRET_LENGTH ? [value.trim()] : [],
  );
  return secrets.reduce((clean, secret) => clean.replaceAll(secret, "[redacted]"), text);
}

export function report(what: string, error: unknown): void {
  console.error(redact(`stint: ${what}: ${error instanceof Error ? (error.stack ?? error.message) : String(error)}`));
}
