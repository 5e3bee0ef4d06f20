import { clock } from "../platform/clock.ts";
import { report } from "../platform/env.ts";
import { mapFew } from "../platform/in-order.ts";
import { wakeObject } from "../platform/mail.ts";
import type { Address } from "../platform/owner.ts";
import { tasks } from "../tasks/definition.ts";
import { findOverdue, findParked } from "../traces/lists.ts";

/** An alarm can be a minute late. Past this, it is taken for lost. */
const OVERDUE_MS = 2 * 60_000;

/** The last resort for an object whose alarm was lost. */
export function wakeOverdue(): Promise<void> {
  return wakeAll(findOverdue(clock.now() - OVERDUE_MS));
}

/** A parked run has no alarm, so something must tell it that its version is back. */
export function wakeParked(): Promise<void> {
  return wakeAll(findParked(tasks.versions()));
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
