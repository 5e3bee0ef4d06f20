import { spawnSync } from "node:child_process";
import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { basename, dirname, join, relative, resolve } from "node:path";
import { confirm, isCancel } from "@clack/prompts";
import { Failure } from "../failure.ts";
import { flags } from "../flags.ts";
import { CONFIG_NAMES, type Project, readProject, shown } from "../project.ts";
import { hint, paint, stderr, stdout } from "../terminal.ts";
import { show } from "../views.ts";
import { managerOf } from "./package-manager.ts";
import { hasGuide, Plan } from "./plan.ts";

interface Options {
  guide?: boolean;
  install: boolean;
  from?: string;
  dryRun?: boolean;
}

export async function init(given: string | undefined, options: Options): Promise<void> {
  if (given !== undefined && flags.config) throw new Failure("usage", "Give a folder or --config, not both.");
  const existing = flags.config ? readProject(resolve(flags.config)) : projectIn(resolve(given ?? "."));
  const plan = new Plan(existing?.folder ?? resolve(given ?? "."), options.from);
  const { folder, files, todo } = plan;
  if (existing) plan.extend(existing);
  else plan.create();
  if (options.guide ?? (files.size > 0 && !hasGuide(folder) && (await offerGuide()))) plan.addGuide();

  const changes = [...files.keys()].sort().map((path) => ({
    file: relative(folder, path),
    change: existsSync(path) ? "updated" : "created",
  }));
  const needsInstall = files.has(join(folder, "package.json"));
  const manager = managerOf(folder);
  if (!options.dryRun) {
    for (const [path, text] of files) {
      mkdirSync(dirname(path), { recursive: true });
      writeFileSync(path, text, { mode: /^\.(dev\.vars|env)/.test(basename(path)) ? 0o600 : 0o666 });
    }
    if (needsInstall && options.install) install(folder, manager);
  }
  if (needsInstall && !options.install) todo.unshift(`Run: ${manager} install`);

  await show({ folder, created: !existing, changes, todo }, () => {
    for (const { file, change } of changes) {
      stdout.line(paint("green", options.dryRun ? `would be ${change} ` : `${change} `), shown(join(folder, file)));
    }
    if (changes.length === 0) stdout.line("Nothing to change.");
    if (todo.length > 0) stdout.line(paint("bold", "\nLeft for you:"), ...todo.map((step) => `\n- ${step}`));
    if (existing && todo.length > 0)
      stdout.line("\nSee node_modules/stint/docs/getting-started/first-app.md. `stint doctor` checks the result.");
    if (!existing && !options.dryRun) printNextSteps(folder, manager);
  });
}

function projectIn(folder: string): Project | undefined {
  const [name, another] = CONFIG_NAMES.filter((name) => existsSync(join(folder, name)));
  if (another)
    throw new Failure("failed", `There are both ${name} and ${another}. Name the one to change with --config.`);
  return name === undefined ? undefined : readProject(join(folder, name));
}

async function offerGuide(): Promise<boolean> {
  if (flags.json) return false;
  if (!process.stdin.isTTY || !stderr.isTerminal) {
    hint("`stint init --guide` adds the rules of replay to AGENTS.md, for coding assistants.");
    return false;
  }
  const answer = await confirm({
    message: "Add a short guide for coding assistants to AGENTS.md?",
    output: process.stderr,
  });
  if (isCancel(answer)) throw new Failure("interrupted", "Nothing was changed.");
  return answer === true;
}

function install(cwd: string, manager: string): void {
  if (!flags.json) hint(`Running ${manager} install`);
  // Through a shell, for Windows. Its output goes to standard error, to keep --json whole.
  // In CI, pnpm would otherwise refuse to put the new packages in its lockfile.
  const command = manager === "pnpm" ? "pnpm install --no-frozen-lockfile" : `${manager} install`;
  if (spawnSync(command, { cwd, shell: true, stdio: ["ignore", 2, 2] }).status === 0) return;
  throw new Failure(
    "failed",
    `The files are written, but \`${manager} install\` failed. Fix the error above, and run it in ${cwd}.`,
  );
}

function printNextSteps(folder: string, manager: string): void {
  const path = shown(folder);
  const commands = (...lines: string[]) => lines.filter(Boolean).map((line) => paint("cyan", `\n  ${line}`));
  const enter = path === "." ? "" : `cd ${/^[\w./-]+$/.test(path) ? path : JSON.stringify(path)}`;
  stdout.line("\nStart it:", ...commands(enter, `${manager} run dev`));
  // With --no, npx cannot fall back on the registry if this is typed in the wrong folder.
  const stint = manager === "pnpm" ? "pnpm exec stint" : "npx --no stint";
  stdout.line(
    "\nThen, from the same folder in another terminal:",
    ...commands(`${stint} chat`, `${stint} trigger remind '{"text":"stretch"}' --wait`),
  );
  stdout.line("\nIt needs no key yet. src/model.ts says how to switch to a real model.");
}
