import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { afterAll } from "vitest";
import { CLI_FOLDER } from "../harness/setup.ts";

/** Starts the built command, with none of this process's keys. `ended` gives its exit code and all that it printed. */
export function start(args, { cwd, env, input = "" }) {
  const child = spawn(process.execPath, [resolve(CLI_FOLDER, "main.js"), ...args], {
    cwd,
    env: { PATH: process.env.PATH, ...env },
  });
  const printed = { stdout: "", stderr: "" };
  for (const name of ["stdout", "stderr"])
    child[name].setEncoding("utf8").on("data", (text) => {
      printed[name] += text;
    });
  child.stdin.on("error", () => {}); // it may end without reading
  if (input !== null) child.stdin.end(input);
  return { child, printed, ended: once(child, "close").then(([code]) => ({ code, ...printed })) };
}

/** Gives a function that makes a folder of files. It is outside this checkout, whose wrangler.toml would be found. */
export function folders() {
  const root = mkdtempSync(join(tmpdir(), "stint-cli-"));
  afterAll(() => rmSync(root, { recursive: true, force: true }));
  return (files = {}) => {
    const folder = mkdtempSync(join(root, "app-"));
    for (const [path, content] of Object.entries(files)) {
      mkdirSync(dirname(join(folder, path)), { recursive: true });
      writeFileSync(join(folder, path), content);
    }
    return folder;
  };
}
