import { z } from "zod";
import { journaledSecret, secretFrom } from "../auth/secret.ts";
import { journaled, newId } from "../engine/step.ts";
import { cursorAfter, type Page, readCursor } from "../platform/http.ts";
import { mapFew } from "../platform/in-order.ts";
import { checkInput } from "../platform/input.ts";
import { listQuery } from "../traces/resources.ts";
import { emptyBacklog } from "./backlog.ts";
import { hub, senderFor } from "./calls.ts";
import {
  changeDestinationBody,
  createDestinationBody,
  type DestinationChange,
  type DestinationOptions,
  type DestinationResource,
  type DestinationWithSecret,
  type ParsedOptions,
  type TestResult,
  toDelivery,
  toResource,
} from "./resources.ts";
import type { Destination } from "./schema.ts";

const destinationId = z.string("Expected a destination's id").trim().max(200);
const readId = (id: string) => checkInput(destinationId, id);

async function withDelivery(destination: Destination): Promise<DestinationResource> {
  return toResource(destination, await senderFor(destination.id).delivery());
}

const format = (secret: Buffer) => `whsec_${secret.toString("base64")}`;

function showing(destination: DestinationResource, secret: string): DestinationWithSecret {
  return { ...destination, secret: destination.type === "webhook" ? secret : null };
}

/** For a request. Its resend has the same id and seed, and so gets the same secret. */
export async function createDestination(
  options: ParsedOptions,
  id: string,
  seed: string,
): Promise<DestinationWithSecret> {
  const secret = format(secretFrom(seed));
  return showing(await withDelivery(await hub.createOnce(id, options, secret)), secret);
}

export async function rotateSecret(id: string, seed: string): Promise<DestinationWithSecret> {
  const secret = format(secretFrom(seed));
  return showing(await withDelivery(await hub.rotate(id, secret)), secret);
}

export async function testDestination(id: string, messageId: string): Promise<TestResult> {
  const error = await senderFor(id).test(await hub.read(id), messageId);
  return { ok: error === null, error };
}

/** For a call in process that sets a signing secret. */
async function withSecret(
  name: string,
  save: (secret: string) => Promise<DestinationResource>,
): Promise<DestinationWithSecret> {
  const newSeed = () => newId("webhook_seed", name);
  const { saved, secret } = await journaledSecret(name, newSeed, (secret) => save(format(secret)));
  return showing(saved, format(secret));
}

/** Where alerts go. */
export const alerts = {
  /** A webhook's `secret` is given here, and not again. */
  create: (options: DestinationOptions): Promise<DestinationWithSecret> =>
    withSecret("alerts.create", async (secret) => {
      const checked = checkInput(createDestinationBody, options);
      const destination = await hub.create(newId("dest", JSON.stringify(checked)), checked, secret);
      return toResource(destination, toDelivery(emptyBacklog()));
    }),

  list: (query: { limit?: number; cursor?: string } = {}): Promise<Page<DestinationResource>> =>
    journaled("alerts.list", async () => {
      const { limit, cursor } = checkInput(listQuery, query);
      const rows = await hub.list(cursor === undefined ? "" : readCursor(cursor, z.string()), limit + 1);
      return {
        data: await mapFew(rows.slice(0, limit), withDelivery),
        nextCursor: cursorAfter(rows, limit, ({ id }) => id),
      };
    }),

  retrieve: (id: string): Promise<DestinationResource> =>
    journaled("alerts.retrieve", async () => withDelivery(await hub.read(readId(id)))),

  /** `enabled: false` pauses it, and holds its alerts. A new address is tried at once. */
  update: (id: string, change: DestinationChange): Promise<DestinationResource> =>
    journaled("alerts.update", async () =>
      withDelivery(await hub.change(readId(id), checkInput(changeDestinationBody, change))),
    ),

  delete: (id: string): Promise<void> => journaled("alerts.delete", () => hub.remove(readId(id))),

  /** Sends one message now, even if the destination is paused. It is not retried. */
  test: (id: string): Promise<TestResult> =>
    journaled("alerts.test", async () => testDestination(readId(id), newId("msg", id))),

  /** Gives a webhook a new secret. For a day, messages are signed with the one before it too. */
  rotateSecret: (id: string): Promise<DestinationWithSecret> =>
    withSecret("alerts.rotateSecret", async (secret) => withDelivery(await hub.rotate(readId(id), secret))),
};
