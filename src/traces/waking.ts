import { OVERDUE_MS } from "../platform/backstop.ts";
import { clock } from "../platform/clock.ts";
import type { Address } from "../platform/context.ts";
import { report } from "../platform/env.ts";
import { mapFew } from "../platform/in-order.ts";
import { wakeObject } from "../platform/messages.ts";
import { findOverdue } from "./lists.ts";
import { findWakes, removeWakes } from "./wakes.ts";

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

export async function wakeAll(finding: Promise<Address[]>): Promise<void> {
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
