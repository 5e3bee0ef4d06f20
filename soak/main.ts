// `npm run soak`: see docs/internals/soak.md.
import { randomInt } from "node:crypto";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { z } from "zod";
import { describe, history, table } from "./report.ts";
import { SABOTAGES } from "./sabotage.ts";
import { Soak } from "./soak.ts";

const whole = z.coerce.number().int().min(1);
const flags = z.object({
  seed: whole.default(randomInt(1, 1e9)),
  faults: whole.default(1000),
  patience: whole.default(90),
  sabotage: z.enum(Object.keys(SABOTAGES)).optional(),
});

function readFlags() {
  try {
    const options = Object.fromEntries(Object.keys(flags.shape).map((name) => [name, { type: "string" }]));
    return flags.parse(parseArgs({ options }).values);
  } catch (error) {
    console.error(error.issues ? z.prettifyError(error) : error.message);
    console.error("Usage: npm run soak -- [--seed 1] [--faults 1000] [--patience <seconds>] [--sabotage <name>]");
    process.exit(2);
  }
}

const { seed, faults, patience, sabotage } = readFlags();
const startedAt = Date.now();
const elapsed = () => `${Math.round((Date.now() - startedAt) / 1000)} s`;
const onProgress = (text) => console.log(`${elapsed().padStart(6)}  ${text}, ${soak.ledger.calls.size} calls`);
const soak = new Soak({ seed, faults, sabotage, patienceMs: patience * 1000, onProgress });
for (const signal of ["SIGINT", "SIGTERM"])
  process.once(signal, () => soak.stop({ keep: false }).finally(() => process.exit(130)));

console.log(`Seed ${seed}: ${faults} faults${sabotage ? `, with the sabotage ${sabotage}` : ""}`);
const violation = await soak.run().catch((error) => ({ rule: "the soak could not go on", details: error.stack }));
const { ledger, system } = soak;
console.log(`\n${table(ledger)}\n`);
if (violation) {
  writeFileSync(join(system.folder, "history.log"), history(ledger).join("\n"));
  console.log(describe(ledger, violation));
  console.log(`\nSeed ${seed}. The whole history, workerd's log and its state are in ${system.folder}`);
} else {
  console.log(`No violation, with seed ${seed}, in ${elapsed()}.`);
}
await soak.stop({ keep: violation !== undefined });
process.exit(violation ? 1 : 0);
