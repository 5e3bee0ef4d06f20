import { CUT } from "../engine/json.ts";

const SECRET_NAME = /(KEY|TOKEN|SECRET|PASSWORD)$/i;
/** Shorter values would match ordinary words. */
const MIN_SECRET_LENGTH = 12;
/** How every API key begins. */
export const KEY_PREFIX = "stint_key_";
const API_KEY = new RegExp(`${KEY_PREFIX}[0-9a-f]{8,}`, "g");
let variables: object = {};
let secrets: string[] | undefined;

export function keepSecretsOf(env: object): void {
  variables = env;
  secrets = undefined;
}

/** Removes the Worker's secrets, and API keys, from text bound for a log, a trace or a browser. A provider's error may echo its API key. */
export function redact(text: string): string {
  if (text.length < MIN_SECRET_LENGTH && !text.endsWith(CUT)) return text;
  secrets ??= Object.entries(variables).flatMap(([name, value]) =>
    SECRET_NAME.test(name) && typeof value === "string" && value.trim().length >= MIN_SECRET_LENGTH
      ? [value.trim()]
      : [],
  );
  const keyless = text.replace(API_KEY, "[redacted]");
  return secrets.reduce((clean, secret) => withoutSplitSecret(clean.replaceAll(secret, "[redacted]"), secret), keyless);
}

/** A long value is cut before it is redacted, which can leave the start of a secret at its end. */
function withoutSplitSecret(text: string, secret: string): string {
  if (!text.endsWith(CUT)) return text;
  const kept = text.slice(0, -CUT.length);
  for (let length = secret.length - 1; length > 3; length--) {
    if (kept.endsWith(secret.slice(0, length))) return `${kept.slice(0, -length)}[redacted]${CUT}`;
  }
  return text;
}
