import * as z from "zod";
import { requireOwnPerson, service } from "../capability/service.ts";
import { type Duration, toMilliseconds } from "../engine/duration.ts";
import { randomId } from "../engine/ids.ts";
import { StintError } from "../engine/stint-error.ts";
import { clock } from "../platform/clock.ts";
import type { Auth } from "../platform/context.ts";
import { anyJson, duration } from "../platform/http.ts";
import { checkInput } from "../platform/input.ts";
import { lazyStrictObject } from "../platform/lazy.ts";
import {
  OPERATOR,
  type Principal,
  type Scopes,
  scopesSchema,
  subjectSchema,
  tenantSchema,
  tokenExpired,
} from "../platform/principal.ts";
import { confineBody, ownCode } from "../platform/tenant.ts";
import { keyDeadline } from "./keys/keys.ts";
import { sign, verify } from "./secret.ts";

/** A principal rides in a socket's attachment, which holds 16 KB. */
export const MAX_TOKEN_LENGTH = 8000;
/** A token cannot be revoked, so one that a key or a person makes must not outlive their access by much. */
const MAX_DELEGATED_MS = 24 * 3_600_000;

export const tokenOptionsSchema = lazyStrictObject(() => ({
  scopes: scopesSchema,
  subject: subjectSchema.optional(),
  tenant: tenantSchema.optional(),
  claims: z.record(z.string(), anyJson).optional(),
  expiresIn: duration.optional(),
}));

export interface PublicTokenOptions {
  scopes: Scopes;
  /** Who holds it. Becomes `auth.subject`, and the owner of the chats that it starts. */
  subject?: string;
  /** Becomes `auth.tenant`. The token then reaches nothing of any other tenant. */
  tenant?: string;
  /** Becomes `auth.claims`. The holder can read them. */
  claims?: Auth["claims"];
  /** Default 1 hour. */
  expiresIn?: Duration;
}

type Signed = Pick<Auth, "claims" | "tenant"> & Pick<Principal, "outsideTenants"> & { scopes: Scopes; sub?: string };

export async function signToken(options: PublicTokenOptions, by = OPERATOR): Promise<string> {
  const {
    scopes,
    subject,
    tenant,
    claims = {},
    expiresIn = "1h",
  } = confineBody(by, checkInput(tokenOptionsSchema, options));
  const life = toMilliseconds(expiresIn);
  if (by.kind !== "secret" && life > MAX_DELEGATED_MS) {
    const message = "Only the secret key can make a token that lasts over 24 hours. Give a shorter expiresIn.";
    throw new StintError("forbidden", message);
  }
  // An `agents` scope reaches its subject's chats. Holders with no subject must not count as one person.
  const anonymous = scopes.read?.agents || scopes.write?.agents ? randomId("anonymous") : undefined;
  const expiresAt = Math.min(clock.now() + life, await keyDeadline(by));
  const signed: Signed = { scopes, claims, tenant, sub: subject ?? anonymous, outsideTenants: by.outsideTenants };
  const token = await sign("stint:public", signed, expiresAt);
  if (token.length <= MAX_TOKEN_LENGTH) return token;
  const message = `The token would be ${token.length} characters, over the limit of ${MAX_TOKEN_LENGTH}. Give it fewer claims or ids.`;
  throw new StintError("too_large", message);
}

/** Signs as the app's own code. A runner's key can be revoked, so a token that it asks for is limited as a key's is. */
export const signAsWork = service("auth.createPublicToken", async (options: PublicTokenOptions, context) => {
  if (!context?.forwarded) return signToken(options, ownCode());
  const checked = checkInput(tokenOptionsSchema, options);
  requireOwnPerson("make a token for", checked, context);
  return signToken(options, { ...ownCode(), kind: "key" });
});

/** Gives nothing for what Stint did not sign. */
export async function verifyToken(token: string): Promise<Principal | undefined> {
  const found = await verify<Signed>("stint:public", token);
  if (found === "expired") throw tokenExpired();
  if (found === "invalid") return undefined;
  const { scopes, claims, tenant, sub = null, exp, outsideTenants } = found;
  const auth = { subject: sub, ...(tenant && { tenant }), claims };
  return { kind: "token", auth, scopes, expiresAt: exp * 1000, ...(outsideTenants && { outsideTenants }) };
}
