import { clock } from "../platform/clock.ts";
import { deployment, report } from "../platform/env.ts";
import { mapFew } from "../platform/in-order.ts";
import { wakeObject } from "../platform/mail.ts";
import type { Address } from "../platform/owner.ts";
import { tasks } from "../tasks/definition.ts";
import { findHeld, findOverdue, findParked } from "../traces/lists.ts";

/** An alarm can be a minute late. Past this, it is taken for lost. */
const OVERDUE_MS = 2 * 60_000;

/** The last resort for an object whose alarm was lost. */
export function wakeOverdue(): Promise<void> {
  return wakeAll(findOverdue(clock.now() - OVERDUE_MS));
}

/** A parked or held run has no alarm, so something must tell it that the code has changed. */
export async function wakeParked(): Promise<void> {
  await Promise.all([wakeAll(findParked(tasks.versions())), wakeAll(findHeld(deployment()))]);
}

async function wakeAll(finding: Promise<Address[]>): Promise<void> {
  try {
    await mapFew(await finding, (address) =>
      wakeObject(address).catch((error) => report(`could not wake ${address}`, error)),
    );
  } catch (error) {
    report("could not look for work to wake", error);
  }
}
