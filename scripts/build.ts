// Builds dist/. The JavaScript is bundled so that the SQL in migrations/ travels inside it as strings.
import { execSync } from "node:child_process";
import { rmSync } from "node:fs";
import { build } from "esbuild";

rmSync("dist", { recursive: true, force: true });
await build({
  entryPoints: ["src/index.ts", "src/objects.ts", "src/drizzle/index.ts"],
  outdir: "dist",
  bundle: true,
  splitting: true, // the entry points must share one copy of the app's registry
  format: "esm",
  platform: "neutral",
  packages: "external",
  external: ["#workers"], // the app's own bundler chooses between workerd and Node
  loader: { ".sql": "text" },
});
// Apart from the server, so that no chunk can hold some of each.
await build({
  entryPoints: ["src/client/index.ts", "src/react/index.ts"],
  outdir: "dist",
  chunkNames: "client/[name]-[hash]",
  bundle: true,
  splitting: true, // one StintClientError, for `instanceof`
  format: "esm",
  platform: "neutral",
  packages: "external",
});
execSync("tsc -p tsconfig.build.json", { stdio: "inherit" });
execSync("tsc -p tsconfig.browser.json --noEmit false", { stdio: "inherit" });
