import { execFileSync } from "node:child_process";
import { build } from "esbuild";

/** Builds stint/client and stint/react apart from the server, so that no chunk can hold some of each. */
export async function buildForBrowsers(outdir: string): Promise<void> {
  await build({
    entryPoints: ["src/client/index.ts", "src/react/index.ts"],
    outdir,
    chunkNames: "client/[name]-[hash]",
    bundle: true,
    splitting: true, // one StintClientError, for `instanceof`
    format: "esm",
    platform: "neutral",
    packages: "external",
  });
  const tsc = ["node_modules/typescript/bin/tsc", "-p", "tsconfig.browser.json", "--noEmit", "false"];
  execFileSync(process.execPath, [...tsc, "--outDir", outdir], { stdio: "inherit" });
}
