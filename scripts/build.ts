// Builds dist/. The JavaScript is bundled so that the SQL in migrations/ travels inside it as strings.
import { execSync } from "node:child_process";
import { rmSync, writeFileSync } from "node:fs";
import { build } from "esbuild";
import { buildForBrowsers } from "./build-browser.ts";
import { buildCli } from "./build-cli.ts";
import { buildDashboard } from "./build-dashboard.ts";
import { noticesFor } from "./notices.ts";

rmSync("dist", { recursive: true, force: true });
const inDashboard = await buildDashboard();
await build({
  entryPoints: [
    "src/index.ts",
    "src/objects.ts",
    "src/drizzle/index.ts",
    "src/mcp/index.ts",
    "src/testing/index.ts",
    "src/dashboard/index.ts",
  ],
  outdir: "dist",
  bundle: true,
  splitting: true, // the entry points must share one copy of the app's registry
  format: "esm",
  platform: "neutral",
  packages: "external",
  external: ["#workers"], // the app's own bundler chooses between workerd and Node
  loader: { ".sql": "text" },
});
execSync("tsc -p tsconfig.build.json", { stdio: "inherit" });
await buildForBrowsers("dist");
await buildCli("dist/cli");
writeFileSync("dist/dashboard/NOTICES.txt", noticesFor(inDashboard));
