// Starts the patterns as start.ts does the reference app, with the same .dev.vars, once their database has its tables.
import { execFileSync } from "node:child_process";
import { resolve } from "node:path";
import { parseArgs } from "node:util";

const { values } = parseArgs({ options: { "persist-to": { type: "string" } }, strict: false });
const config = ["--config", "workers/patterns/wrangler.toml"];
const state = values["persist-to"] ? ["--persist-to", String(values["persist-to"])] : [];
const migrate = ["node_modules/wrangler/bin/wrangler.js", "d1", "migrations", "apply", "SALES", "--local"];
execFileSync(process.execPath, [...migrate, ...config, ...state], { stdio: ["ignore", "ignore", "inherit"] });

process.argv.push(...config, `--env-file=${resolve(".dev.vars")}`);
await import("./start.ts");
