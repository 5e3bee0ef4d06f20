import { createHmac } from "node:crypto";
import { z } from "@hono/zod-openapi";
import { errors, jwtVerify, SignJWT } from "jose";
import { type Duration, toMilliseconds } from "../engine/duration.ts";
import { randomId } from "../engine/ids.ts";
import { StintError } from "../engine/stint-error.ts";
import { clock } from "../platform/clock.ts";
import { secretKey } from "../platform/env.ts";
import { anyJson, duration } from "../platform/http.ts";
import { checkInput } from "../platform/input.ts";
import type { Auth } from "../platform/owner.ts";
import { type Principal, type Scopes, scopesSchema, tokenExpired } from "./principal.ts";

const AUDIENCE = "stint:public";
/** A token's contents ride in a socket's attachment, which holds 16 KB. */
const MAX_TOKEN_LENGTH = 8000;

export const tokenOptionsSchema = z.strictObject({
  scopes: scopesSchema,
  subject: z.string().min(1).max(256).optional(),
  claims: z.record(z.string(), anyJson).optional(),
  expiresIn: duration.optional(),
});

export interface PublicTokenOptions {
  scopes: Scopes;
  /** Who holds it. Becomes `auth.subject`, and the owner of the chats that it starts. */
  subject?: string;
  /** Becomes `auth.claims`. The holder can read them. */
  claims?: Auth["claims"];
  /** Default 1 hour. */
  expiresIn?: Duration;
}

let signingKey: CryptoKey | undefined;

/** Derived, so that the secret key itself signs nothing. */
async function key(): Promise<CryptoKey> {
  signingKey ??= await crypto.subtle.importKey(
    "raw",
    createHmac("sha256", secretKey()).update(AUDIENCE).digest(),
    { name: "HMAC", hash: "SHA-256" },
    false,
    ["sign", "verify"],
  );
  return signingKey;
}

/** A secret that opens one thing, such as a token's callback URL. */
export function secretFor(purpose: string): string {
  return createHmac("sha256", secretKey()).update(`stint:secret:${purpose}`).digest("hex").slice(0, 40);
}

export async function signToken(options: PublicTokenOptions): Promise<string> {
  const { scopes, subject, claims = {}, expiresIn = "1h" } = checkInput(tokenOptionsSchema, options);
  // An `agents` scope reaches its subject's chats. Holders with no subject must not count as one person.
  const anonymous = scopes.read?.agents || scopes.write?.agents ? randomId("anonymous") : undefined;
  const token = await new SignJWT({ scopes, claims, sub: subject ?? anonymous })
    .setProtectedHeader({ alg: "HS256" })
    .setAudience(AUDIENCE)
    .setExpirationTime(Math.ceil((clock.now() + toMilliseconds(expiresIn)) / 1000))
    .sign(await key());
  if (token.length <= MAX_TOKEN_LENGTH) return token;
  const message = `The token would be ${token.length} characters, over the limit of ${MAX_TOKEN_LENGTH}. Give it fewer claims or ids.`;
  throw new StintError("too_large", message);
}

export async function verifyToken(token: string): Promise<Principal> {
  const verifying = await key();
  try {
    const { payload } = await jwtVerify<{ scopes: Scopes; claims: Auth["claims"] }>(token, verifying, {
      algorithms: ["HS256"],
      audience: AUDIENCE,
      requiredClaims: ["exp", "scopes", "claims"],
      currentDate: new Date(clock.now()),
    });
    const auth = { subject: payload.sub ?? null, claims: payload.claims };
    return { auth, operator: false, scopes: payload.scopes, expiresAt: Number(payload.exp) * 1000 };
  } catch (error) {
    if (error instanceof errors.JWTExpired) throw tokenExpired();
    throw new StintError("unauthorized", "That is neither this app's secret key nor one of its public tokens.");
  }
}
