import { type Effect, SELF } from "../engine/journal.ts";
import type { Host } from "../platform/host.ts";
import type { Command } from "../platform/mail.ts";
import type { Address } from "../platform/owner.ts";
import type { Storage } from "../platform/storage.ts";

/** Tells a run or a chat of a child that was not started through its own outbox. */
export function adoption(runId: string): Effect {
  return { to: SELF, message: { type: "adopt", runId } };
}

/** Notes a run that is to be erased along with this run or chat. */
export function adopt(storage: Storage, runId: string): void {
  storage.write(`child/${runId}`, new Uint8Array());
}

export function adoptFrom(storage: Storage, { message }: Effect): void {
  const { type, runId } = message as { type: string; runId: string };
  if (type === "start" || type === "adopt") adopt(storage, runId);
}

export function eraseChildren({ storage, outbox }: Host, from: Address): void {
  for (const id of storage.takeAll("child"))
    outbox.post(`run:${id}`, { message: { type: "erase", from } satisfies Command });
}
