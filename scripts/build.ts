// Builds dist/.
import { execSync } from "node:child_process";
import { rmSync, writeFileSync } from "node:fs";
import { buildForBrowsers } from "./build-browser.ts";
import { buildCli } from "./build-cli.ts";
import { buildDashboard } from "./build-dashboard.ts";
import { buildForWorkers } from "./build-worker.ts";
import { noticesFor } from "./notices.ts";

rmSync("dist", { recursive: true, force: true });
const inDashboard = await buildDashboard();
const inWorkers = await buildForWorkers("dist");
execSync("tsc -p tsconfig.build.json", { stdio: "inherit" });
await buildForBrowsers("dist");
await buildCli("dist/cli");
writeFileSync("dist/dashboard/NOTICES.txt", noticesFor(inDashboard));
writeFileSync("dist/NOTICES.txt", noticesFor(inWorkers));
