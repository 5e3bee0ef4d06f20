import { bundle } from "./bundle.ts";
import { findChromium } from "./chromium.ts";

export const TEST_WORKER = ".cache/test/worker.js";

export default async function setup() {
  await bundle("test/worker/index.ts", TEST_WORKER);
  return () => {
    if (!findChromium())
      console.warn("\nSKIPPED the browser tests: no Chromium on PATH. Install it, or set CHROMIUM_PATH.\n");
  };
}
