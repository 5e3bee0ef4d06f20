import { globSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { accountName } from "../../src/budgets/claim.ts";

/** Retention, a key's life and a token's timeout are 30 days or more here. Every other timer is an hour at most. */
const EXPIRY_MS = 29 * 86_400_000;
/** A file is checked on after a day, to see that something still has it. */
const UPLOAD_MS = 23 * 3_600_000;
/** An outbox may wait this long to try again. */
const LONGEST_BACKOFF_MS = 300_000;
/** Longer than any lease or watchdog, so that a restart cannot rescue work. */
const HURRY_MS = 45_000;

/** After a deploy that adds a cancel on an event, a run of this task waits ten minutes to look for runs once more. */
const SECOND_LOOK = "$events:earlier-runs";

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
    const looking = await system.list(`/v1/runs?status=WAITING&task=${SECOND_LOOK}`);
    const crashed = await system.list("/v1/runs?status=CRASHED");
    // The reservation of a call that was cut off, and never made again, is charged a quarter of an hour later.
    const owing = crashed.flatMap(({ tenant }) => (tenant ? accountName({ tenant }) : []));
    const left = alarms
      .filter(({ name }) => !owing.includes(name))
      .filter(({ name, at }) => !(looking.some(({ id }) => id === name) && at > now + 60_000))
      .filter(
        ({ kind, name, at }) =>
          at < now + (name.startsWith("files/") ? UPLOAD_MS : EXPIRY_MS) || /Chat|Scheduler/.test(kind),
      );
    // The tables are not read at one instant, so work could pass unseen from one to another. Twice the same is proof.
    const seen = JSON.stringify(alarms);
    if (left.length === 0 && seen === before) return;
    before = seen;

    // An object that could not list itself while sqld was down waits five minutes to try again, unless it starts afresh.
    for (const { kind, name, at } of left) {
      const address = `${kind.replace("Stint", "").toLowerCase()}:${name}`;
      if (at < now + HURRY_MS || at > now + LONGEST_BACKOFF_MS || hurried.has(address)) continue;
      hurried.add(address);
      ledger.note(`${address} is restarted, since its alarm is ${at - now} ms away`);
      ledger.count("objects restarted for an audit");
      await system.reset(address);
      await system.attempt("POST", "/object", { body: { address, method: "wake" } });
    }

    if (left.length < fewest) {
      fewest = left.length;
      const retries = left.map(({ at }) => at).filter((at) => at < now + LONGEST_BACKOFF_MS);
      deadline = Math.max(now, ...retries) + patienceMs;
    }
    if (now > Math.max(deadline, ledger.progressAt + patienceMs))
      ledger.require(left.length === 0, "an alarm was left", left[0]?.name, left);
    await system.pause(500);
  }
}
