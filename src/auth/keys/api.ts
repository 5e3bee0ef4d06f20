import { createHash } from "node:crypto";
import { z } from "@hono/zod-openapi";
import { type Duration, toMilliseconds } from "../../engine/duration.ts";
import { randomId } from "../../engine/ids.ts";
import { journaled, newId } from "../../engine/step.ts";
import { StintError } from "../../engine/stint-error.ts";
import { clock, earliest, iso } from "../../platform/clock.ts";
import { cursorAfter, duration, type Page, pageQuery, readCursor } from "../../platform/http.ts";
import { checkInput, word } from "../../platform/input.ts";
import { KEY_PREFIX } from "../../platform/secrets.ts";
import { actorOf, member, OPERATOR, type Principal } from "../principal.ts";
import { ROLES, type Role } from "../roles.ts";
import { journaledSecret } from "../secret.ts";
import { changing, keyring, liveKey } from "./roster.ts";
import type { Key } from "./schema.ts";

export const createKeyBody = z.strictObject({
  name: z
    .string()
    .trim()
    .min(1)
    .max(100)
    .refine((name) => !/\p{C}/u.test(name), "Expected one line of visible text"),
  role: word(ROLES),
  expiresIn: duration.optional(),
});

export const keyListQuery = pageQuery(100, 1000);

export const keyResource = z
  .object({
    id: z.string(),
    name: z.string(),
    role: z.enum(ROLES),
    status: z.enum(["active", "expired", "revoked"]),
    hint: z.string().describe("The key's last four characters"),
    createdBy: z.string().nullable(),
    createdAt: z.string(),
    expiresAt: z.string().nullable(),
    revokedAt: z.string().nullable(),
  })
  .openapi("ApiKey");

export type KeyResource = z.infer<typeof keyResource>;

export interface KeyOptions {
  /** No other active key may have it. What the key does is recorded under "key:<name>". */
  name: string;
  role: Role;
  /** By default it never expires. */
  expiresIn?: Duration;
}

/** A key is 256 random bits, so a slow hash would add nothing. */
const hashOf = (key: string) => createHash("sha256").update(key).digest("base64url");
const keyFrom = (secret: Buffer) => KEY_PREFIX + secret.toString("hex");

function toResource({ id, name, role, hint, createdBy, createdAt, expiresAt, revokedAt }: Key): KeyResource {
  const expired = expiresAt !== null && expiresAt <= clock.now();
  const status = revokedAt !== null ? "revoked" : expired ? "expired" : "active";
  const times = { createdAt: iso(createdAt), expiresAt: iso(expiresAt), revokedAt: iso(revokedAt) };
  return { id, name, role, status, hint, createdBy, ...times };
}

export async function verifyKey(candidate: string): Promise<Principal> {
  const key = await liveKey("hash", hashOf(candidate));
  if (key) return { ...member("key", key.name, key.role), keyId: key.id, expiresAt: key.expiresAt ?? undefined };
  const message = "That API key has been revoked, has expired, or is not this app's. Ask an admin for a new one.";
  throw new StintError("unauthorized", message);
}

/** What a key makes expires no later than the key does. */
export async function keyDeadline({ keyId }: Principal): Promise<number> {
  if (keyId === undefined) return Number.POSITIVE_INFINITY;
  const key = await liveKey("id", keyId);
  return key ? (key.expiresAt ?? Number.POSITIVE_INFINITY) : 0;
}

export async function createKey(options: unknown, by: Principal): Promise<KeyResource & { key: string }> {
  const { name, role, expiresIn } = checkInput(createKeyBody, options);
  const save = async (secret: Buffer) => {
    const [key, createdAt, deadline] = [keyFrom(secret), clock.now(), await keyDeadline(by)];
    const asked = expiresIn === undefined ? null : createdAt + toMilliseconds(expiresIn);
    const expiresAt = earliest(asked, Number.isFinite(deadline) ? deadline : null);
    const row = { id: newId("key", name), name, role, hash: hashOf(key), hint: key.slice(-4), createdAt, expiresAt };
    return toResource(await changing(keyring.create({ ...row, createdBy: actorOf(by) })));
  };
  const { saved, secret } = await journaledSecret("keys.create", () => randomId("key_seed"), save);
  return { ...saved, key: keyFrom(secret) };
}

/** Named API keys, each with a role. */
export const keys = {
  /** `key` is given here, and not again. */
  create: (options: KeyOptions): Promise<KeyResource & { key: string }> => createKey(options, OPERATOR),

  /** Newest first, with those that were revoked or have expired. */
  list: (query: { limit?: number; cursor?: string } = {}): Promise<Page<KeyResource>> =>
    journaled("keys.list", async () => {
      const { limit, cursor } = checkInput(keyListQuery, query);
      const rows = await keyring.list(cursor === undefined ? undefined : readCursor(cursor, z.int()), limit + 1);
      const nextCursor = cursorAfter(rows, limit, ({ position }) => position);
      return { data: rows.slice(0, limit).map(toResource), nextCursor };
    }),

  /** Within 10 s the key stops working everywhere, and its sessions, sockets and streams end. */
  revoke: (id: string): Promise<KeyResource> =>
    journaled("keys.revoke", async () =>
      toResource(await changing(keyring.revoke(checkInput(z.string("Expected a key's id").trim().max(200), id)))),
    ),
};
