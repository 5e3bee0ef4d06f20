// The project's code in a workerd of its own, with no storage, no binding and no way out.
import { execFile } from "node:child_process";
import { globSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, extname, join, resolve } from "node:path";
import { promisify, stripVTControlCharacters } from "node:util";
import type * as Miniflare from "miniflare";
import type * as Wrangler from "wrangler";
import { Failure } from "../failure.ts";
import { flags } from "../flags.ts";
import { type Project, settingsOf, shown } from "../project.ts";

const ENTRY = "replay-check.js";
/** By wrangler's default rules. Any other file that it puts beside the bundle is taken for text. */
const MODULE_TYPES = { ".js": "ESModule", ".mjs": "ESModule", ".wasm": "CompiledWasm", ".bin": "Data" } as const;

export interface Sandbox {
  ask<Answer>(body: unknown, signal: AbortSignal): Promise<Answer>;
  close(): Promise<void>;
}

export async function openSandbox(project: Project): Promise<Sandbox> {
  const manifest = findWrangler(project);
  const [modules, { config, vars }] = await Promise.all([bundle(project, manifest), readSettings(project, manifest)]);
  const miniflare: typeof Miniflare = createRequire(manifest)("miniflare");
  const errors: string[] = [];
  const workerd = new miniflare.Miniflare(
    miniflare.convertV4MiniflareOptions({
      modules,
      modulesRoot: "/",
      compatibilityDate: config.compatibility_date,
      compatibilityFlags: config.compatibility_flags,
      bindings: { ...vars, STINT_BINDINGS: bindingsIn({ ...config, vars: undefined }) },
      cf: false,
      outboundService: () => new Response("stint replay-check executes nothing.", { status: 403 }),
      // What the app prints is no part of the report.
      handleStructuredLogs: ({ level, message }) =>
        void (level === "error" && errors.length < 5 && errors.push(message)),
    }),
  );
  try {
    await workerd.ready;
  } catch (error) {
    await workerd.dispose().catch(() => {});
    const message = `The Worker did not start. If it needs a secret to load, put a made-up one in .dev.vars. ${errors.join(" ") || (error as Error).message}`;
    throw new Failure("usage", message, "worker_failed");
  }
  return {
    async ask<Answer>(body: unknown, signal: AbortSignal) {
      const response = await workerd.dispatchFetch("http://check/", {
        method: "POST",
        body: JSON.stringify(body),
        signal,
      });
      if (!response.ok) throw new Error(`The Worker answered ${response.status}.`);
      return (await response.json()) as Answer;
    },
    close: () => workerd.dispose(),
  };
}

function findWrangler({ path, folder }: Project): string {
  try {
    return createRequire(path).resolve("wrangler/package.json");
  } catch {
    throw new Failure("usage", `Wrangler is not installed in ${shown(folder)}. Install the project's packages first.`);
  }
}

/** The variables are those that `wrangler dev` would have. */
async function readSettings({ path }: Project, manifest: string) {
  const wrangler: typeof Wrangler = createRequire(manifest)(dirname(manifest));
  const config = wrangler.unstable_readConfig({ config: path, env: flags.env }, { hideWarnings: true });
  const found = wrangler.unstable_getVarsForDev(path, undefined, config.vars, flags.env, true, config.secrets);
  return { config, vars: Object.fromEntries(Object.entries(found).map(([name, { value }]) => [name, value])) };
}

/** Most kinds of binding are named by `binding`, and a few by `name`. */
function bindingsIn(value: unknown, key = ""): string[] {
  if (typeof value !== "object" || value === null) return [];
  if (Array.isArray(value)) return value.flatMap((item) => bindingsIn(item, key));
  const { binding, name } = value as Record<string, unknown>;
  const own = binding ?? (/^(bindings|send_email|ratelimits)$/.test(key) ? name : undefined);
  if (typeof own === "string") return own.startsWith("STINT_") ? [] : [own];
  return Object.entries(value).flatMap(([key, inner]) => bindingsIn(inner, key));
}

/** By the project's own wrangler, as a deploy would, but with the check's handler in place of the app's. */
async function bundle({ folder, path, config }: Project, manifest: string) {
  const { main, assets, containers } = settingsOf(config);
  if (!main) throw new Failure("usage", `${shown(path)} has no main. Name the Worker's main module there.`);
  // Inside the project, so that "stint" is the copy that the app imports.
  mkdirSync(join(folder, ".wrangler/tmp"), { recursive: true });
  const temporary = mkdtempSync(join(folder, ".wrangler/tmp/stint-"));
  const [entry, out, empty] = [join(temporary, ENTRY), join(temporary, "out"), join(temporary, "assets")];
  try {
    mkdirSync(empty);
    const app = JSON.stringify(resolve(folder, main));
    writeFileSync(entry, `export { default } from "stint/replay-check";\nexport * from ${app};\n`);
    const args = [
      ...[join(dirname(manifest), "bin/wrangler.js"), "deploy", entry, "--dry-run", "--outdir", out, "--config", path],
      ...(flags.env ? ["--env", flags.env] : []),
      ...(assets ? ["--assets", empty] : []),
      ...(containers ? ["--containers-rollout", "none"] : []),
    ];
    const env = { ...process.env, WRANGLER_HIDE_BANNER: "true", WRANGLER_SEND_METRICS: "false" };
    await promisify(execFile)(process.execPath, args, { cwd: folder, env, maxBuffer: 2 ** 26 }).catch(({ stderr }) => {
      const message = `Wrangler could not bundle the Worker. ${stripVTControlCharacters(stderr).trim()}`;
      throw new Failure("usage", message, "bundle_failed");
    });
    const others = globSync("**/*.*", { cwd: out }).filter((name) => name !== ENTRY && !name.endsWith(".map"));
    return [ENTRY, ...others].map((name) => ({
      type: MODULE_TYPES[extname(name) as keyof typeof MODULE_TYPES] ?? ("Text" as const),
      path: `/${name}`,
      contents: new Uint8Array(readFileSync(join(out, name))),
    }));
  } finally {
    rmSync(temporary, { recursive: true, force: true });
  }
}
