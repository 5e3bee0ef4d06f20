// Books a million model calls in a libSQL store, and asks what a bill would. docs/internals/performance.md has the method.
import { loadavg } from "node:os";
import { bundle } from "../test/harness/bundle.ts";
import { Runtime } from "../test/harness/runtime.ts";
import { Sqld } from "../test/harness/sqld.ts";

const SECRET = crypto.randomUUID();
const CALLS = Number(process.argv[2] ?? 1_000_000);
const CALLS_IN_A_BATCH = 4000;
const ROUNDS = 5;

const QUESTIONS = {
  "Everything, as one row": "",
  "Each tenant's month, from mid-hour": "groupBy=tenant&from=2026-03-01T00:20&to=2026-03-30T12:40",
  "By day and model, in New York": "groupBy=day,model&timezone=America/New_York",
  "One tenant, by day": "tenant=tenant-7&groupBy=day&timezone=America/New_York",
  "One tenant, by subject": "tenant=tenant-7&groupBy=subject",
  "One subject": "tenant=tenant-7&subject=user-3",
  "Every tenant, by subject": "groupBy=tenant,subject",
  "Every tenant, by day in India": "groupBy=day&timezone=Asia/Kolkata",
};

const sqld = await new Sqld().start();
const script = await bundle("bench/workers/traces.ts", ".cache/bench/usage.js");
const runtime = new Runtime({ script, bindings: { STINT_SECRET_KEY: SECRET, LIBSQL_URL: sqld.url } });

async function ask(path, body) {
  const start = performance.now();
  const init = { headers: { authorization: `Bearer ${SECRET}` }, ...(body && { method: "POST", body }) };
  const response = await fetch(runtime.url + path, init);
  const { data, error } = await response.json();
  if (error) throw new Error(error.message);
  return { ms: performance.now() - start, rows: response.headers.get("rows-read"), data };
}

try {
  await runtime.start();
  const start = performance.now();
  for (let from = 0; from < CALLS; from += CALLS_IN_A_BATCH)
    await ask("/bookings", JSON.stringify({ from, to: Math.min(from + CALLS_IN_A_BATCH, CALLS), of: CALLS }));
  const [{ calls }] = (await ask("/v1/usage")).data;
  console.log(`Booked ${calls} calls in ${Math.round((performance.now() - start) / 1000)} s`);

  for (const [title, query] of Object.entries(QUESTIONS)) {
    const answers = [];
    for (let round = 0; round < ROUNDS; round++) answers.push(await ask(`/v1/usage?${query}`));
    const { ms, rows, data } = answers.sort((a, b) => a.ms - b.ms)[Math.floor(ROUNDS / 2)];
    console.log(`${title}: ${Math.round(ms)} ms, ${rows} rows read, ${data.length} returned`);
  }
  console.log(`Load ${loadavg()[0].toFixed(1)}`);
} finally {
  await Promise.all([runtime.stop(), sqld.stop()]);
}
