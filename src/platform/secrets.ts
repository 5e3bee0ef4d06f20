const SECRET_NAME = /SECRET|PASSWORD|(KEY|TOKEN|PASS|PASSPHRASE|CREDENTIAL|DSN|WEBHOOK_URL)S?(_?\d+)?$/i;
/** Shorter values would match ordinary words. */
const MIN_SECRET_LENGTH = 12;
const REDACTED = "[redacted]";
/** How every API key begins. */
export const KEY_PREFIX = "stint_key_";
const API_KEY = new RegExp(`${KEY_PREFIX}[0-9a-f]{8,}`, "g");

/** A password may hold a raw @, and a raw / or # too, unless it begins as a port does. */
const URL_PASSWORD = /(?<start>:\/\/[^\s:/?#"[]{0,256}:)(?<password>[^\s/?#"]{1,2048}|(?!\d)[^\s"@]{1,256})@/g;
/** As in `https://<token>@github.com`. */
const URL_TOKEN = /:\/\/[\w.~%-]{20,2048}@/g;
const URL_PARAMETER =
  /([?&;](?:password|passwd|pwd|api[_-]?key|(?:client_?)?secret|(?:(?:auth|access|refresh|id)_?)?token)=)[^\s&;#"']+/gi;

const SUSPECT = new RegExp(`://|=|${KEY_PREFIX}`);

let variables: object = {};
let secrets: string[] | undefined;

export function keepSecretsOf(env: object): void {
  variables = env;
  secrets = undefined;
}

/**
 * Removes the Worker's secrets, API keys and the passwords in URLs from text bound for a log, a trace or a browser.
 * A provider's error may echo its API key, and a driver's its connection string.
 */
export function redact(text: string): string {
  if (text.length < MIN_SECRET_LENGTH) return text;
  secrets ??= secretsIn(variables);
  // Every text of every span comes this way, and almost none has anything to remove.
  if (!SUSPECT.test(text) && !secrets.some((secret) => text.includes(secret))) return text;
  return secrets
    .reduce((clean, secret) => clean.replaceAll(secret, REDACTED), text)
    .replace(API_KEY, REDACTED)
    .replace(URL_PASSWORD, `$<start>${REDACTED}@`)
    .replace(URL_TOKEN, `://${REDACTED}@`)
    .replace(URL_PARAMETER, `$1${REDACTED}`);
}

/** Each as it is, and as it reads in JSON. The longest come first, since one may hold another. */
function secretsIn(env: object): string[] {
  const values = Object.entries(env).flatMap(([name, value]) => {
    if (typeof value !== "string") return [];
    const passwords = [...value.matchAll(URL_PASSWORD)].map(({ groups }) => String(groups?.password));
    return SECRET_NAME.test(name) ? [value.trim(), ...passwords] : passwords;
  });
  const forms = values
    .filter((value) => value.length >= MIN_SECRET_LENGTH)
    .flatMap((value) => [value, JSON.stringify(value).slice(1, -1)]);
  return [...new Set(forms)].sort((a, b) => b.length - a.length);
}
