import { globSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { DatabaseSync } from "node:sqlite";

/** Retention, a key's life and a token's timeout are 30 days or more here. Every other timer is an hour at most. */
const EXPIRY_MS = 29 * 86_400_000;
/** An outbox may wait this long to try again. */
const LONGEST_BACKOFF_MS = 300_000;

/** From workerd's own table, so no object is woken, and none can be overlooked. */
function readAlarms(state) {
  return globSync(join(state, "do/*/metadata.sqlite")).flatMap((file) => {
    const database = new DatabaseSync(file, { readOnly: true, timeout: 10_000 });
    const rows = database.prepare("SELECT actor_name AS name, scheduled_time / 1000000 AS at FROM _cf_ALARM").all();
    database.close();
    return rows.map((row) => ({ kind: basename(dirname(file)).replace("app-", ""), ...row }));
  });
}

/**
 * Promise 6: waits until the only alarms are for expiry. The load has deleted its schedules by then, and no chat expires.
 * Unsent messages have an alarm, so afterwards the trace store must have everything.
 */
export async function untilQuiet({ system, ledger, patienceMs }) {
  let fewest = Number.POSITIVE_INFINITY;
  let deadline;
  let before;
  const hurried = new Set();
  for (;;) {
    const alarms = readAlarms(system.state);
    const now = Date.now();
    const left = alarms.filter(({ kind, at }) => at < now + EXPIRY_MS || /Chat|Scheduler/.test(kind));
    // The tables are not read at one instant, so work could pass unseen from one to another. Twice the same is proof.
    const seen = JSON.stringify(alarms);
    if (left.length === 0 && seen === before) return alarms.length;
    before = seen;

    // A gate that could not list itself while sqld was down waits five minutes to try again, unless it starts afresh.
    for (const { kind, name, at } of left) {
      if (kind !== "StintGate" || at < now + 10_000 || at > now + LONGEST_BACKOFF_MS || hurried.has(name)) continue;
      hurried.add(name);
      await system.reset(`gate:${name}`);
      await system.attempt("POST", "/object", { body: { address: `gate:${name}`, method: "wake" } });
    }

    if (left.length < fewest) {
      fewest = left.length;
      const retries = left.map(({ at }) => at).filter((at) => at < now + LONGEST_BACKOFF_MS);
      deadline = Math.max(now, ...retries) + patienceMs;
    }
    if (now > Math.max(deadline, ledger.progressAt + patienceMs))
      ledger.require(left.length === 0, "an alarm was left", left[0]?.name, left);
    await system.pause(250);
  }
}
