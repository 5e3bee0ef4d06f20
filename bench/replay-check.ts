// Times `stint replay-check`, from its start to its exit, against a local workerd. `npm run bench:replay-check -- 100` picks the size.
import { spawnSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { cpus } from "node:os";
import { resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { buildCli } from "../scripts/build-cli.ts";
import { bundle } from "../test/harness/bundle.ts";
import { Runtime } from "../test/harness/runtime.ts";

const size = Number(process.argv[2] ?? 1000);
const [folder, main] = [".cache/bench/replay-check", resolve("bench/workers/orders.ts")];
const key = crypto.randomUUID();
mkdirSync(folder, { recursive: true });
await buildCli(`${folder}/cli`);
const script = await bundle(main, `${folder}/worker.js`);
const runtime = await new Runtime({ script, bindings: { STINT_SECRET_KEY: key } }).start();

async function post(path, body) {
  const headers = { authorization: `Bearer ${key}`, "content-type": "application/json", connection: "close" };
  return (await fetch(`${runtime.url}/v1/${path}`, { method: "POST", headers, body: JSON.stringify(body) })).json();
}

function measure(name, vars) {
  const config = {
    name: "orders",
    main,
    compatibility_date: "2026-12-01",
    compatibility_flags: ["nodejs_compat"],
    vars,
  };
  writeFileSync(`${folder}/wrangler.json`, JSON.stringify(config));
  const args = ["cli/main.js", "replay-check", "--url", runtime.url];
  const start = performance.now();
  const { stdout, stderr } = spawnSync(process.execPath, args, {
    cwd: folder,
    env: { ...process.env, STINT_API_KEY: key },
  });
  const seconds = (performance.now() - start) / 1000;
  console.log(`${name}: ${seconds.toFixed(1)} s. ${String(stdout).trim().split("\n").at(-1)}${stderr}`);
}

try {
  console.log(`${cpus().length} × ${cpus()[0].model}, Node ${process.versions.node}`);
  for (let started = 0; started < size; ) {
    const wave = Array.from({ length: Math.min(50, size - started) }, () => ({ payload: { number: started++ } }));
    await Promise.all(wave.map((body) => post("tasks/order/trigger", body)));
  }
  const question = { from: "runs", select: "count", where: { status: "WAITING" } };
  while ((await post("query", question)).data[0].count < size) await sleep(500);
  measure("Unchanged code", {});
  measure("A renamed step", { RENAMED: "yes" });
} finally {
  await runtime.stop();
}
