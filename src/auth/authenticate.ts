import { createHash, timingSafeEqual } from "node:crypto";
import { StintError } from "../engine/stint-error.ts";
import { secretKey } from "../platform/env.ts";
import { OPERATOR, type Principal } from "./principal.ts";
import { verifyToken } from "./tokens.ts";

/** The variables that every route can rely on. */
export interface Authenticated {
  Variables: { principal: Principal };
}

export async function authenticate(request: Request): Promise<Principal> {
  const bearer = request.headers.get("authorization")?.match(/^bearer\s+(.+)$/i)?.[1];
  if (bearer) return isSecretKey(bearer) ? OPERATOR : verifyToken(bearer);

  // Browsers cannot set a header on a WebSocket. URLs reach logs, so only a public token may travel in one.
  const inUrl = isUpgrade(request) ? new URL(request.url).searchParams.get("token") : null;
  if (inUrl && !isSecretKey(inUrl)) return verifyToken(inUrl);
  throw new StintError(
    "unauthorized",
    inUrl
      ? "The secret key must not appear in a URL. Pass a public token as ?token=, from POST /v1/auth/tokens."
      : "No credentials. Send `Authorization: Bearer <secret key or public token>`, or ?token=<public token> on a WebSocket.",
  );
}

export function requireUpgrade(request: Request): void {
  if (isUpgrade(request)) return;
  throw new StintError("invalid_request", "This route only opens a WebSocket. Connect to it with ws:// or wss://.");
}

function isUpgrade(request: Request): boolean {
  return request.headers.get("upgrade")?.toLowerCase() === "websocket";
}

function isSecretKey(candidate: string): boolean {
  return isSameSecret(candidate, secretKey());
}

export function isSameSecret(candidate: string, secret: string): boolean {
  const hash = (text: string) => createHash("sha256").update(text).digest();
  return timingSafeEqual(hash(candidate), hash(secret));
}
