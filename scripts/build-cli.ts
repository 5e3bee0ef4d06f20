import { build } from "esbuild";

/** Builds the `stint` command by itself, so that a Worker shares no chunk with it. */
export async function buildCli(outdir: string): Promise<void> {
  await build({
    entryPoints: ["src/cli/main.ts"],
    outdir,
    bundle: true,
    splitting: true, // what is imported late stays out of the start-up
    format: "esm",
    platform: "node",
    packages: "external",
    external: ["stint/package.json"],
  });
}
