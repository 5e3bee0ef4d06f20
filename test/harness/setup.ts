import { buildCli } from "../../scripts/build-cli.ts";
import { buildDashboard } from "../../scripts/build-dashboard.ts";
import { bundle } from "./bundle.ts";
import { findChromium } from "./chromium.ts";

export const TEST_WORKER = ".cache/test/worker.js";
export const TRACES_WORKER = ".cache/test/traces.js";
export const CLI_FOLDER = ".cache/test/cli";
export const ACCESS_WORKER = ".cache/test/access.js";

export default async function setup() {
  await buildDashboard();
  await bundle("test/worker/index.ts", TEST_WORKER);
  await bundle("test/traces/worker.ts", TRACES_WORKER);
  await buildCli(CLI_FOLDER);
  await bundle("test/access/worker.ts", ACCESS_WORKER);
  return () => {
    if (!findChromium())
      console.warn("\nSKIPPED the browser tests: no Chromium on PATH. Install it, or set CHROMIUM_PATH.\n");
  };
}
