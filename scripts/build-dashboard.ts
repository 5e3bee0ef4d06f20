// Builds the dashboard's pages into src/dashboard/built.js, which the plugin serves. So they travel inside the Worker.
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { basename } from "node:path";
import { gzipSync } from "node:zlib";
import { build } from "esbuild";

const ENTRY = "src/dashboard/web/main.tsx";
const ICON = "src/dashboard/web/icon.svg";
const BUILT = "src/dashboard/built.js";

/** Resolves to the files that went into it. */
export async function buildDashboard(): Promise<string[]> {
  const { outputFiles, metafile } = await build({
    entryPoints: [ENTRY, ICON],
    outdir: "assets",
    entryNames: "[name]-[hash]",
    bundle: true,
    splitting: true,
    minify: true,
    format: "esm",
    target: ["chrome123", "firefox128", "safari17.5"],
    // The Markdown parser's build for browsers decodes entities through innerHTML, which the page's policy forbids.
    conditions: ["worker", "module"],
    loader: { ".woff2": "file", ".svg": "copy" },
    write: false,
    metafile: true,
    logLevel: "warning",
  });
  const outputs = Object.entries(metafile.outputs);
  const [script, { cssBundle, imports }] = outputs.find(([, { entryPoint }]) => entryPoint === ENTRY);
  const built = {
    script: basename(script),
    preload: imports.filter(({ kind }) => kind === "import-statement").map(({ path }) => basename(path)),
    style: basename(cssBundle),
    icon: basename(outputs.find(([, { inputs }]) => ICON in inputs)[0]),
    files: Object.fromEntries(
      outputFiles.map(({ path, contents }) => [basename(path), gzipSync(contents, { level: 9 }).toString("base64")]),
    ),
  };
  // Left alone if it is the same, since something else may be bundling it.
  const text = `export default ${JSON.stringify(built, null, 2)};\n`;
  if (!existsSync(BUILT) || readFileSync(BUILT, "utf8") !== text) writeFileSync(BUILT, text);
  return Object.keys(metafile.inputs);
}

if (import.meta.main) await buildDashboard();
