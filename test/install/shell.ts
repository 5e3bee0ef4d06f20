import { exec } from "node:child_process";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";

/** A user's shell has none of this checkout's tools, or keys. Packages come from npm's cache where they can. */
export const env = {
  ...Object.fromEntries(
    Object.entries(process.env).filter(([name]) => !/^(STINT|VITEST|NODE_ENV|FORCE_COLOR)/.test(name)),
  ),
  PATH: process.env.PATH.split(":")
    .filter((path) => !path.includes("node_modules"))
    .join(":"),
  NO_COLOR: "1",
  npm_config_prefer_offline: "true",
  npm_config_audit: "false",
  npm_config_yes: "true",
};

export function run(cwd, command, input = "") {
  return new Promise((resolve, reject) => {
    const done = (error, stdout) => (error ? reject(new Error(`${error.message}\n${stdout}`)) : resolve(stdout));
    exec(command, { cwd, env, maxBuffer: 2 ** 26 }, done).stdin.end(input);
  });
}

export const writerIn = (root) => (path, text) => {
  mkdirSync(dirname(join(root, path)), { recursive: true });
  writeFileSync(join(root, path), text);
};

/** A page's blocks of code in these languages. */
export function codeIn(page, language) {
  return [...readFileSync(page, "utf8").matchAll(new RegExp(`\`\`\`(?:${language})\n(.*?)\`\`\``, "gs"))].map(
    ([, code]) => code,
  );
}

/** The blocks that begin with their file's path, as `[path, code]`. */
export function filesIn(page) {
  return codeIn(page, "\\w+").flatMap((block) => {
    const [, path, code] = block.match(/^\/\/ (\S+)\n(.*)/s) ?? [];
    return path ? [[path, code]] : [];
  });
}
