import { LIMITS } from "../limits.ts";

const limitedCalls = (ledger) => [...ledger.calls.values()].filter(({ tenant }) => tenant);

/**
 * A `limited` run never waits, so it holds its slot from its first call to its last committed answer, through any crash.
 * Those times are counted by the ledger, not read from a clock.
 */
export function checkConcurrency(ledger) {
  const holds = [...Map.groupBy(limitedCalls(ledger), ({ address }) => address).values()].flatMap((calls) => {
    const last = calls.findLast(({ committed }) => committed);
    return last ? [{ ...calls[0], until: last.answered }] : [];
  });
  for (const { begun, tenant, key } of holds) {
    const holders = holds.filter((other) => other.begun <= begun && begun < other.until);
    const { total, perKey } = LIMITS.concurrency;
    const within = holders.length <= total && holders.filter((other) => other.tenant === tenant).length <= perKey;
    ledger.require(
      within,
      "a limit was exceeded",
      key,
      holders.map(({ key }) => key),
    );
  }
}

/** Starts may bunch behind another queue, but of runs triggered after `since`, only so many can start each second. */
export function checkRate(ledger, scope, since) {
  const calls = limitedCalls(ledger).filter(({ key }) => key.startsWith(`${scope}/`));
  const starts = [...Map.groupBy(calls, ({ address }) => address).values()].map(([{ at }]) => at - since);
  const within = starts.every((ms, index) => ms >= Math.floor(index / LIMITS.perSecond) * 1000);
  ledger.require(within, "a limit was exceeded", scope, { starts });
}

export async function checkSlots({ system, ledger }) {
  for (const name of ["limited", "rate"]) {
    const { running, queued } = await system.get(`/v1/queues/${name}`);
    ledger.require(running + queued === 0, "a slot leaked", `gate:limit/${name}`, { running, queued });
  }
}
