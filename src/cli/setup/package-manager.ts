import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { parseDocument } from "yaml";
import { Failure } from "../failure.ts";
import { readUtf8, shown } from "../project.ts";

const PNPM_SETTINGS = "pnpm-workspace.yaml";
const MANAGERS = {
  "pnpm-lock.yaml": "pnpm",
  [PNPM_SETTINGS]: "pnpm",
  "yarn.lock": "yarn",
  "bun.lock": "bun",
  "bun.lockb": "bun",
  "package-lock.json": "npm",
};
/** Wrangler's packages that have an install script. Their binaries come as packages too, so neither needs it. */
const WITH_SCRIPTS = ["esbuild", "workerd"];

/** A workspace keeps its lockfile and settings further up, though not above its repository. */
function nearest(folder: string, names: string[]): [folder: string, name: string] | undefined {
  const name = names.find((name) => existsSync(join(folder, name)));
  if (name) return [folder, name];
  const isTop = folder === dirname(folder) || existsSync(join(folder, ".git"));
  return isTop ? undefined : nearest(dirname(folder), names);
}

/** The project's own, or else the one that is running this command. */
export function managerOf(folder: string): string {
  const [, file] = nearest(folder, Object.keys(MANAGERS)) ?? [];
  if (file) return MANAGERS[file as keyof typeof MANAGERS];
  return process.env.npm_config_user_agent?.match(/^(pnpm|yarn|bun)\//)?.[1] ?? "npm";
}

/** pnpm fails an install until it is told whether to run each package's script. What was decided already is kept. */
export function decideBuilds(folder: string): [path: string, text: string] | undefined {
  const path = join(nearest(folder, [PNPM_SETTINGS])?.[0] ?? folder, PNPM_SETTINGS);
  const text = existsSync(path) ? readUtf8(path) : "";
  const settings = parseDocument(text.replace(/\r\n?/g, "\n"));
  const [error] = settings.errors;
  if (error) throw new Failure("usage", `${shown(path)} cannot be read. Fix line ${error.linePos?.[0].line}.`);
  const open = WITH_SCRIPTS.filter((name) => typeof settings.getIn(["allowBuilds", name]) !== "boolean");
  if (open.length === 0) return;
  if (!settings.get("allowBuilds")) settings.set("allowBuilds", settings.createNode({}));
  for (const name of open) settings.setIn(["allowBuilds", name], false);
  return [path, settings.toString({ lineWidth: 0 }).replaceAll("\n", text.includes("\r\n") ? "\r\n" : "\n")];
}
