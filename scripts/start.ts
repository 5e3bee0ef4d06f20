// Starts the reference app under `wrangler dev`. Arguments are passed on: `npm start -- --port 9000`.
import { spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { appendFileSync, existsSync, readFileSync } from "node:fs";
import { parseArgs, stripVTControlCharacters } from "node:util";
import { parse as parseEnv } from "dotenv";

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
  // Cron triggers never fire locally, unless they are asked to.
  const tick = () => fetch(`${address}/cdn-cgi/local/scheduled`).catch(() => {});
  setInterval(tick, 60_000);
  await tick();
  const link = await signInLink(address).catch(() => `${address}/dashboard`);
  // Another Worker, such as the patterns, has no page of its own.
  if (args.includes("--config")) console.log(`\n  Open the dashboard: ${link}\n`);
  else console.log(`\n  Open ${address} to chat with the support agent.\n  See it work in the dashboard: ${link}\n`);
});

/** It signs one browser in, within 15 minutes. After that, the dashboard asks for the key. */
async function signInLink(address: string): Promise<string> {
  const { values } = parseArgs({ strict: false, options: { "env-file": { type: "string", default: VARS } } });
  const token = parseEnv(readFileSync(String(values["env-file"]), "utf8")).STINT_SECRET_KEY;
  const response = await fetch(`${address}/v1/auth/links`, {
    method: "POST",
    headers: { authorization: `Bearer ${token}`, "content-type": "application/json" },
    body: "{}",
  });
  if (!response.ok) throw new Error(await response.text());
  return (await response.json()).url;
}
