import { OVERDUE_MS } from "../platform/backstop.ts";
import { clock } from "../platform/clock.ts";
import { deployment, report } from "../platform/env.ts";
import { mapFew } from "../platform/in-order.ts";
import { wakeObject } from "../platform/mail.ts";
import type { Address } from "../platform/owner.ts";
import { tasks } from "../tasks/definition.ts";
import { findHeld, findOverdue, findParked } from "../traces/lists.ts";
import { findWakes, removeWakes } from "../traces/wakes.ts";

/** The last resort for an object whose alarm was lost. */
export async function wakeOverdue(): Promise<void> {
  const before = clock.now() - OVERDUE_MS;
  await Promise.all([wakeAll(findOverdue(before)), wakeListed(before).catch(reportSearch)]);
}

async function wakeListed(before: number): Promise<void> {
  const listed = await findWakes(before);
  const woken = await mapFew(listed, ({ address }) => wake(address));
  await removeWakes(listed.filter((_, index) => woken[index]));
}

/** A parked or held run has no alarm, so something must tell it that the code has changed. */
export async function wakeParked(): Promise<void> {
  await Promise.all([wakeAll(findParked(tasks.versions())), wakeAll(findHeld(deployment()))]);
}

async function wakeAll(finding: Promise<Address[]>): Promise<void> {
  await finding.then((addresses) => mapFew(addresses, wake), reportSearch);
}

async function wake(address: Address): Promise<boolean> {
  try {
    await wakeObject(address);
    return true;
  } catch (error) {
    report(`could not wake ${address}`, error);
    return false;
  }
}

function reportSearch(error: unknown): void {
  report("could not look for work to wake", error);
}
