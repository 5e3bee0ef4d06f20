// `npm run soak`: see docs/internals/soak.md.
import { randomInt } from "node:crypto";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { parseArgs } from "node:util";
import { z } from "zod";
import { buildAll } from "./builds.ts";
import { JOBS } from "./load/lanes.ts";
import { claimPorts } from "./ports.ts";
import { addCounts, describe, history, table } from "./report.ts";
import { SABOTAGES } from "./sabotage.ts";
import { Soak } from "./soak.ts";

/** Then a new one begins, so that a long run has many upgrades, and its last fault costs no more than its first. */
const FAULTS_IN_A_DEPLOYMENT = 500;
/** Deployments take turns with these, unless `--store` names one. */
const STORES = ["sqld", "embedded"];

const whole = z.coerce.number().int().min(1);
const names = z.string().transform((text) => text.split(","));
const flags = z.object({
  seed: whole.default(randomInt(1, 1e9)),
  faults: whole.default(1000),
  patience: whole.default(90),
  store: z.enum(STORES).optional(),
  sabotage: z.enum(Object.keys(SABOTAGES)).optional(),
  only: names.pipe(z.array(z.enum(Object.keys(JOBS)))).optional(),
});

function readFlags() {
  try {
    const options = Object.fromEntries(Object.keys(flags.shape).map((name) => [name, { type: "string" }]));
    return flags.parse(parseArgs({ options }).values);
  } catch (error) {
    console.error(error.issues ? z.prettifyError(error) : error.message);
    console.error(
      "Usage: npm run soak -- [--seed 1] [--faults 1000] [--patience <seconds>] [--store sqld|embedded] [--sabotage <name>] [--only <job,job>]",
    );
    process.exit(2);
  }
}

const { seed, faults, patience, store, sabotage, only = SABOTAGES[sabotage]?.slice(0, 1) } = readFlags();
const startedAt = Date.now();
const elapsed = () => `${Math.round((Date.now() - startedAt) / 1000)} s`;
console.log(`Seed ${seed}: ${faults} faults${sabotage ? `, with the sabotage ${sabotage}` : ""}`);

mkdirSync(".cache/soak", { recursive: true });
const folder = resolve(mkdtempSync(".cache/soak/run-"));
const builds = await buildAll(folder, { sabotage, upgrade: !only });
const settings = { builds, only, ports: await claimPorts(), patienceMs: patience * 1000 };
const counts = {};
let soak;
let violation;
/** A signal ends the deployment in progress, which must not be taken for its end and followed by another. */
let exiting;

async function exit(code) {
  await soak?.stop({ keep: code === 1 });
  if (code !== 1) rmSync(folder, { recursive: true });
  process.exit(code);
}
for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, () => (exiting = exit(130)));

for (let before = 0; before < faults && !violation; before += FAULTS_IN_A_DEPLOYMENT) {
  await soak?.stop({ keep: false });
  soak = new Soak({
    ...settings,
    seed: `${seed}/${before}`,
    store: store ?? STORES[(before / FAULTS_IN_A_DEPLOYMENT) % STORES.length],
    faults: Math.min(faults - before, FAULTS_IN_A_DEPLOYMENT),
    onProgress: (done, remark = "") => console.log(`${elapsed().padStart(7)}  ${before + done} faults${remark}`),
  });
  violation = await soak.run().catch((error) => ({ rule: "the soak could not go on", details: error.stack }));
  await exiting;
  addCounts(counts, soak.ledger);
}

console.log(`\n${table(counts)}\n`);
if (violation) {
  writeFileSync(join(folder, "history.log"), history(soak.ledger).join("\n"));
  console.log(describe(soak.ledger, violation));
  console.log(`\nSeed ${seed}. The whole history, workerd's log and its state are in ${folder}`);
} else {
  console.log(`No violation, with seed ${seed}, in ${elapsed()}.`);
}
await exit(violation ? 1 : 0);
