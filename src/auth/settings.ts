import { quote, StintError } from "../engine/stint-error.ts";
import { setting } from "../platform/config.ts";
import { publicUrl } from "../platform/urls.ts";
import type { Authenticate } from "./own-login.ts";
import type { Sso } from "./sso/port.ts";

export interface AccessOptions {
  /** Your app's own login. It is asked about each request that has no credential of Stint's in a header or its URL. */
  authenticate?: Authenticate;
  /** How the team signs in: `oidc({ … })` or `cloudflareAccess({ … })`. */
  sso?: Sso;
  /** Other origins whose pages may call the API and open its sockets. "*" lets in any, but never with cookies. */
  allowedOrigins?: string[];
}

export const access = setting(["authenticate", "sso", "allowedOrigins"], (options: AccessOptions) => {
  const { authenticate, sso, allowedOrigins } = options;
  if (authenticate !== undefined && typeof authenticate !== "function") {
    throw new StintError("invalid_definition", "authenticate must be a function, from a request to a user or null.");
  }
  if (sso !== undefined && typeof sso?.roleOf !== "function") {
    throw new StintError("invalid_definition", "sso must be what oidc({ … }) or cloudflareAccess({ … }) returns.");
  }
  if (allowedOrigins !== undefined && !Array.isArray(allowedOrigins)) {
    throw new StintError("invalid_definition", 'allowedOrigins must be a list, such as ["https://app.example.com"].');
  }
  const url = publicUrl();
  return {
    authenticate,
    sso,
    allowedOrigins: allowedOrigins?.map(readOrigin),
    publicOrigin: url && new URL(url).origin,
  };
});

function readOrigin(given: string): string {
  const text = String(given).trim();
  if (text === "*") return text;
  // Any scheme, for pages inside mobile apps and browser extensions.
  const url = /^[\w+.-]+:\/\/[^/*?#@]+\/?$/.test(text) ? URL.parse(text) : null;
  if (url) return `${url.protocol}//${url.host}`;
  const message = `allowedOrigins has ${quote(text)}. Give each origin in full, with no path or wildcard, such as "https://app.example.com".`;
  throw new StintError("invalid_definition", message);
}
