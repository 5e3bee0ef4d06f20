import { env as workerEnv } from "#workers";
import { StintError } from "../engine/stint-error.ts";
import { keepSecretsOf, redact } from "./secrets.ts";

interface StintEnv {
  STINT_SECRET_KEY?: string;
  STINT_PREVIOUS_SECRET_KEY?: string;
  STINT_QUEUE?: Queue;
  STINT_EMAIL?: SendEmail;
  STINT_VERSION?: WorkerVersionMetadata;
  LIBSQL_URL?: string;
  LIBSQL_AUTH_TOKEN?: string;
}

export const env = workerEnv as StintEnv;
keepSecretsOf(env);

export function secretKey(): string {
  const key = typeof env.STINT_SECRET_KEY === "string" ? env.STINT_SECRET_KEY.trim() : "";
  if (key) return key;
  throw new StintError(
    "missing_binding",
    "STINT_SECRET_KEY is not set, so Stint refuses every request. Make one with `openssl rand -hex 32`, then run `npx wrangler secret put STINT_SECRET_KEY`, or put it in .dev.vars for local work.",
  );
}

/** The secret key, and during a rotation the one before it. */
export function secretKeys(): string[] {
  const previous = typeof env.STINT_PREVIOUS_SECRET_KEY === "string" ? env.STINT_PREVIOUS_SECRET_KEY.trim() : "";
  return previous ? [secretKey(), previous] : [secretKey()];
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

let isolate: string | undefined;

/** Changes whenever the code may have. With no version to go by, that is in each new isolate. */
export function codeId(): string {
  isolate ??= crypto.randomUUID();
  return deployment() ?? isolate;
}

export function report(what: string, error: unknown): void {
  console.error(redact(`stint: ${what}: ${error instanceof Error ? (error.stack ?? error.message) : String(error)}`));
}
