import { readFileSync } from "node:fs";
import { build, type Plugin } from "esbuild";

const manifestOf = (folder: string) => JSON.parse(readFileSync(`${folder}/package.json`, "utf8"));

/**
 * npm gives a dependency's peers the project's versions of them, which need not be Stint's. So such a
 * dependency is bundled, and then imports the very packages that Stint does.
 */
function needsPeers(name: string): boolean {
  const { peerDependencies = {}, peerDependenciesMeta = {} } = manifestOf(`node_modules/${name}`);
  return Object.keys(peerDependencies).some((peer) => !peerDependenciesMeta[peer]?.optional);
}

/**
 * zod-to-openapi adds `.openapi()` to zod, which Stint may share with a project that has a copy of its own. Whichever
 * loaded second would lose its schemas' names. So the bundled copy's method gets another name.
 */
const ownOpenApiMethod: Plugin = {
  name: "own-openapi-method",
  setup({ onLoad }) {
    const rename = (path: string, uses: RegExp) => readFileSync(path, "utf8").replace(uses, ".stintOpenApi");
    onLoad({ filter: /zod-to-openapi.dist/ }, ({ path }) => ({ contents: rename(path, /\.openapi\b/g) }));
    // `api.openapi(route, handler)` is another method, of Hono's.
    onLoad({ filter: /\.ts$/ }, ({ path }) => ({ contents: rename(path, /(?<!\bapi)\.openapi(?=\()/g), loader: "ts" }));
  },
};

/** Builds what runs in the Worker, with the SQL in migrations/ as strings. Resolves to the files that went into it. */
export async function buildForWorkers(outdir: string): Promise<string[]> {
  const { dependencies, peerDependencies } = manifestOf(".");
  const { metafile } = await build({
    entryPoints: [
      "src/index.ts",
      "src/objects.ts",
      "src/drizzle/index.ts",
      "src/mcp/index.ts",
      "src/testing/index.ts",
      "src/replay-check/index.ts",
      "src/dashboard/index.ts",
    ],
    outdir,
    bundle: true,
    splitting: true, // the entry points must share one copy of the app's registry
    format: "esm",
    platform: "neutral",
    mainFields: ["module", "main"],
    external: [
      ...Object.keys(dependencies).filter((name) => !needsPeers(name)),
      ...Object.keys(peerDependencies),
      "node:*",
      "#workers", // the app's own bundler chooses between workerd and Node
    ],
    loader: { ".sql": "text" },
    plugins: [ownOpenApiMethod],
    metafile: true,
  });
  return Object.keys(metafile.inputs);
}
