// Starts the reference app under `wrangler dev`. Arguments are passed on: `npm start -- --port 9000`.
import { spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { appendFileSync, existsSync, readFileSync } from "node:fs";
import { parseEnv, stripVTControlCharacters } from "node:util";

const VARS = ".dev.vars";

const existing = existsSync(VARS) ? readFileSync(VARS, "utf8") : "";
if (!parseEnv(existing).STINT_SECRET_KEY) {
  const separator = existing === "" || existing.endsWith("\n") ? "" : "\n";
  appendFileSync(VARS, `${separator}STINT_SECRET_KEY=${randomBytes(32).toString("hex")}\n`, { mode: 0o600 });
  console.log(`Created a local secret key in ${VARS}`);
}

const args = [
  "node_modules/wrangler/bin/wrangler.js",
  "dev",
  "--show-interactive-dev-session=false",
  ...process.argv.slice(2),
];
const wrangler = spawn(process.execPath, args, { stdio: ["ignore", "pipe", "inherit"] });
for (const signal of ["SIGINT", "SIGTERM"] as const) process.on(signal, () => wrangler.kill(signal));
wrangler.on("exit", (code) => process.exit(code ?? 1));

wrangler.stdout.on("data", async (output: Buffer) => {
  process.stdout.write(output);
  const address = stripVTControlCharacters(String(output)).match(/Ready on (\S+)/)?.[1];
  if (!address) return;
  // The first request to Stint starts its schedules, since cron triggers never fire locally.
  await fetch(`${address}/v1/`).catch(() => {});
  if (args.includes("--config")) return; // another Worker, such as the patterns
  console.log(`\n  Open ${address} to chat with the support agent.\n`);
});
