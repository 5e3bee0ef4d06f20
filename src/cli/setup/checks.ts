// What a project needs besides its configuration.
import { spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { findPackageJSON } from "node:module";
import { basename, dirname, resolve } from "node:path";
import { Failure } from "../failure.ts";
import { flags } from "../flags.ts";
import { localSecret, type Project, secretFiles, settingsOf, shown, sources } from "../project.ts";
import { type Gap, gapsIn } from "./requirements.ts";

const SHORTEST_SECRET = 20;

export function configGaps({ config, path }: Project, env = flags.env): ReturnType<typeof gapsIn> {
  try {
    return gapsIn(config, env);
  } catch (error) {
    if (!(error instanceof TypeError)) throw error;
    const fix = "`npx wrangler deploy --dry-run` says which.";
    throw new Failure("usage", `${shown(path)} has a setting of the wrong type, such as text for a list. ${fix}`);
  }
}

/** It reads the code and does not run it. The running app is the proof. */
export function codeGaps(project: Project): Gap[] {
  const { main } = settingsOf(project.config);
  if (typeof main !== "string")
    return [{ problem: "The configuration has no main.", fix: "Name your Worker's module." }];
  if (!existsSync(resolve(project.folder, main))) {
    return [
      { problem: `The main module, ${main}, does not exist.`, fix: "Build it, or correct main.", optional: true },
    ];
  }
  const code = [...sources(project)];
  const lacks = (pattern: RegExp) => !code.some((text) => pattern.test(text));
  return [
    lacks(/["']stint\/objects["']|\bStintChat\b/) && {
      problem: "The Worker does not export Stint's Durable Objects.",
      fix: `Add to ${main}: export * from "stint/objects";`,
    },
    lacks(/\bcreateApp\d*\(/) && {
      problem: "Nothing beside the main module calls createApp.",
      fix: `Call createApp in ${main}, and hand it the Worker's fetch, queue and scheduled events.`,
      optional: true as const,
    },
  ].filter((gap) => gap !== false);
}

export function packageGaps({ path }: Project): Gap[] {
  return ["stint", "ai"].flatMap((name) => {
    try {
      findPackageJSON(name, path);
      return [];
    } catch {
      const fix = name === "ai" ? "Run `npm install ai`." : "Install it from its tarball or git URL. It is not on npm.";
      return [{ problem: `The package ${name} is not installed in the project.`, fix }];
    }
  });
}

export function secretGaps(project: Project): Gap[] {
  const secret = localSecret(project);
  const make = "Make one with `openssl rand -hex 32`";
  if (!secret) {
    const file = shown(secretFiles(project.folder).at(-1) ?? resolve(project.folder, ".dev.vars"));
    const problem = `There is no STINT_SECRET_KEY in ${file}, which is where \`wrangler dev\` looks.`;
    return [{ problem, fix: `${make}, or let \`stint init\` add it.` }];
  }
  const gaps: Gap[] = [];
  if (secret.key.length < SHORTEST_SECRET) {
    gaps.push({ problem: "The local secret key is short enough to guess.", fix: `${make}.`, optional: true });
  }
  if (secret.file !== project.path && isIgnored(secret.file) === false) {
    const fix = `Add ${basename(secret.file)} to .gitignore. If it was committed, also \`git rm --cached\` it.`;
    gaps.push({ problem: `Git would commit ${shown(secret.file)}, secrets and all.`, fix, optional: true });
  }
  return gaps;
}

/** Undefined outside a repository, and without git. */
export function isIgnored(file: string): boolean | undefined {
  const { status } = spawnSync("git", ["check-ignore", "--quiet", basename(file)], { cwd: dirname(file) });
  return status === 0 || status === 1 ? status === 0 : undefined;
}
