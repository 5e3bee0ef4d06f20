import { type Effect, SELF } from "../engine/journal.ts";
import type { Host } from "../platform/host.ts";
import type { Command, Start } from "../platform/mail.ts";
import type { Address } from "../platform/owner.ts";
import type { Storage } from "../platform/storage.ts";

/** Tells a run or a chat of a child that was not started through its own outbox. */
export function adoption(child: Address): Effect {
  return { to: SELF, message: { type: "adopt", child } };
}

/** Notes what is to be erased along with this run or chat. */
export function adopt(storage: Storage, child: Address): void {
  storage.write(`child/${child}`, new Uint8Array());
}

export function adoptFrom(storage: Storage, effect: Effect): void {
  const message = effect.message as Start | { type: "adopt"; child: Address };
  if (message.type === "start") adopt(storage, `run:${message.runId}`);
  if (message.type === "adopt") adopt(storage, message.child);
}

export function eraseChildren({ storage, outbox }: Host, from: Address): void {
  for (const child of storage.takeAll("child"))
    outbox.post(child, { message: { type: "erase", from } satisfies Command });
}
