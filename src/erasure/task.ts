import { capabilities } from "../capability/capability.ts";
import type { Erased, Whose } from "../capability/erasure.ts";
import { NonRetryableError } from "../engine/errors.ts";
import { journaled } from "../engine/step.ts";
import { wait } from "../engine/wait.ts";
import { iso } from "../platform/clock.ts";
import { mapFew } from "../platform/in-order.ts";
import { Continuation } from "../tasks/continue.ts";
import { ownTask } from "../tasks/definition.ts";
import { metadata } from "../tasks/live.ts";
import { isInternal } from "../tasks/state.ts";
import { erase } from "../traces/deleting.ts";
import { LATE_MS, markErased, purge } from "../traces/latecomers.ts";
import { type Listed, listOwned } from "../traces/owned.ts";

const PAGE = 100;
/** A second more than work takes to count as late, for clocks that differ. */
const PAUSE_MS = LATE_MS + 1000;
const LONGEST_PAUSE_MS = 60_000;
/** After this many rounds that each found more, it is not going to stop by itself. */
const MAX_BUSY_ROUNDS = 100;
/** For each step. At about one a minute, it sits out an outage of most of a day. */
const MAX_ATTEMPTS = 1000;

/** The output of an erasure's run. It names nobody. */
export interface ErasureReceipt {
  /** How many things went, by kind. */
  erased: Erased;
  /** All that began up to this time is erased. */
  upTo: string;
}

/** A run keeps its payload. So this one ends by continuing with another, which has no name in it. */
type Payload = { whose: Whose } | { receipt: ErasureReceipt | null };

export const erasureTask = ownTask("$erasure", runErasure, MAX_ATTEMPTS);

async function runErasure(given: unknown): Promise<unknown> {
  const payload = given as Payload;
  if ("whose" in payload) return new Continuation<Payload>({ receipt: await new Erasing(payload.whose).run() });
  if (payload.receipt) return payload.receipt;
  throw new NonRetryableError(
    "What was there is erased, but new work keeps starting. End their access to your app, then erase again.",
  );
}

/** Its steps are `journaled`, which keeps what they list out of the trace. */
class Erasing {
  readonly #erased: Erased = { chats: 0, runs: 0 };
  /** Runs that have been counted, but were still undoing their steps. */
  readonly #staying = new Set<string>();
  #found = false;

  constructor(private readonly whose: Whose) {}

  /** Goes round until a look finds nothing, since work may start meanwhile, and what is stopped still reports. */
  async run(): Promise<ErasureReceipt | null> {
    let upTo: number | undefined;
    for (let busy = 0, pause = PAUSE_MS; busy < MAX_BUSY_ROUNDS; ) {
      this.#found = false;
      // First, so that no schedule starts more, and while the trace store still says whose a run or chat is.
      await this.#eraseParts();
      const listed = (await this.#eraseWork("run")) + (await this.#eraseWork("chat"));
      if (upTo !== undefined && listed === 0 && !this.#found) return { erased: this.#erased, upTo: iso(upTo) };

      if (this.#found) busy++;
      upTo = await journaled("mark", () => markErased(this.whose));
      await wait.for(`${pause}ms`);
      pause = this.#found ? PAUSE_MS : Math.min(pause * 2, LONGEST_PAUSE_MS);
    }
    return null;
  }

  async #eraseParts(): Promise<void> {
    for (const { name, erase } of capabilities()) {
      if (!erase) continue;
      let erased: Erased;
      do erased = await journaled(`erase ${name}`, () => erase(this.whose));
      while (this.#count(erased));
    }
  }

  /** Gives how many it listed. Listing is a step of its own, so that a crash leaves none out of the count. */
  async #eraseWork(kind: Listed["kind"]): Promise<number> {
    let [listed, page] = [0, [] as Listed[]];
    do {
      const after = page.at(-1);
      page = await journaled(`list ${kind}s`, () => listOwned(kind, this.whose, PAGE, after));
      if (page.length === 0) break;
      const stays = await journaled(`erase ${kind}s`, () => mapFew(page, eraseListed));
      const counted = page.filter(({ source, task }) => !this.#staying.has(source) && !isInternal(task ?? ""));
      this.#count({ [`${kind}s`]: counted.length });
      for (const { source } of page.filter((_, index) => stays[index])) this.#staying.add(source);
      listed += page.length;
    } while (page.length === PAGE);
    return listed;
  }

  /** Gives whether there was anything. */
  #count(erased: Erased): boolean {
    const some = Object.entries(erased).filter(([, count]) => count > 0);
    if (some.length === 0) return false;
    for (const [kind, count] of some) this.#erased[kind] = (this.#erased[kind] ?? 0) + count;
    metadata.set("erased", { ...this.#erased });
    this.#found = true;
    return true;
  }
}

/** Gives whether it stays for the moment. */
async function eraseListed(listed: Listed): Promise<boolean> {
  if (await purge(listed)) return true;
  // Its object will say the same, but may be backing off from an outage.
  const { kind, id, source, path } = listed;
  await erase({ table: "erased", row: { source, path, ...(kind === "run" ? { runId: id } : { chatId: id }) } });
  return false;
}
