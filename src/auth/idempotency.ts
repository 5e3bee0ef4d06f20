import { z } from "@hono/zod-openapi";
import type { Context } from "hono";
import { deriveId, digest, randomId } from "../engine/ids.ts";
import { trimmed } from "../platform/input.ts";
import type { Authenticated } from "./authenticate.ts";
import { actorOf } from "./principal.ts";

/** The headers of a route that calls `idFor`. */
export const idempotencyHeaders = z.object({
  "idempotency-key": trimmed(1000).optional().describe("The same request with the same key acts once"),
});

/**
 * The id of what a request creates. With an `Idempotency-Key`, a resend gets the same id, and so finds what the first
 * request made. No receipt is stored, so there is none to pay for, to lose in a crash, or to hold a secret.
 */
export async function idFor({ req, var: { principal } }: Context<Authenticated>, prefix: string): Promise<string> {
  const key = req.header("idempotency-key")?.trim();
  if (!key) return randomId(prefix);
  // One caller's key must not lead to what another made. A token with no subject is known only by what it holds.
  const caller = principal.keyId ?? actorOf(principal) ?? JSON.stringify(principal);
  return deriveId(prefix, principal.kind, caller, req.path, key, digest(await req.text()));
}
