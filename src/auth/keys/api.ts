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
import { journaledSecret, secretFrom } from "../secret.ts";
import { changing, keyring, liveKey } from "./roster.ts";
import type { Key, NewKey } from "./schema.ts";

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

/** A key is 256 unguessable bits, so a slow hash would add nothing. */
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

async function rowFor(id: string, { name, role, expiresIn }: KeyOptions, key: string, by: Principal): Promise<NewKey> {
  const [createdAt, deadline] = [clock.now(), await keyDeadline(by)];
  const asked = expiresIn === undefined ? null : createdAt + toMilliseconds(expiresIn);
  const expiresAt = earliest(asked, Number.isFinite(deadline) ? deadline : null);
  return { id, name, role, hash: hashOf(key), hint: key.slice(-4), createdAt, expiresAt, createdBy: actorOf(by) };
}

/** For a request. Its resend has the same id, from which the same key is worked out again. */
export async function createKey(
  options: KeyOptions,
  by: Principal,
  id: string,
): Promise<KeyResource & { key: string }> {
  const key = keyFrom(secretFrom(`${await keyring.salt()} ${id}`));
  const row = await rowFor(id, options, key, by);
  return { ...toResource(await changing(keyring.createOnce(row))), key };
}

/** Named API keys, each with a role. */
export const keys = {
  /** `key` is given here, and not again. */
  async create(given: KeyOptions): Promise<KeyResource & { key: string }> {
    const options = checkInput(createKeyBody, given);
    const save = async (secret: Buffer) => {
      const row = await rowFor(newId("key", options.name), options, keyFrom(secret), OPERATOR);
      return toResource(await changing(keyring.create(row)));
    };
    const { saved, secret } = await journaledSecret("keys.create", () => randomId("key_seed"), save);
    return { ...saved, key: keyFrom(secret) };
  },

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
