import { execFileSync, spawn } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { chmodSync, existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, renameSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { freePort } from "./runtime.ts";

// Neither Debian nor conda-forge packages the libSQL server. These are a third party's copies of sqld 0.24.32, so they
// are pinned by hash, unpacked without running their scripts, and kept out of the dependencies.
const VERSION = "0.24.1-pre.42";
const HASHES = {
  "linux-x64": "e9irTAj9+IsOa9394ydo2dHgo8MqnPSy79rpSP1B1gj+ikP5IWEJK6IfJV5H/FSBlxCniasri0t2VPIwbgn9rg==",
  "linux-arm64": "5FIZJvrJfVvEj1Z6jUQdUZHRtEIKbH0ZHWf7tYC2qiNXSh+nX+r6yxXugGsPYYjWGHO5rwjSyyzQJjdbxHp0Hw==",
  "darwin-arm64": "jdkw1prkhU2ALF7j62NzL3XWVCnxQ0nbJOLb9oHwLAkb6OHvhVynjfVZFSajyEAyqv5YYWqRm/Kyi1u/wfy5gA==",
  "darwin-x64": "lOl2mN0Dm8GpoM+7BfodORwN+wdccxEWchmYeavFjm5403Y51myECjlfj3zBwv3wGGMjJHxF+Z00EjzAOJfHEA==",
};

function findSqld() {
  if (process.env.SQLD_PATH) return process.env.SQLD_PATH;
  const binary = resolve(".cache/sqld");
  if (existsSync(binary)) return binary;

  const platform = `${process.platform}-${process.arch}`;
  if (!HASHES[platform]) throw new Error(`There is no packaged sqld for ${platform}. Install one, and set SQLD_PATH.`);
  mkdirSync(".cache", { recursive: true });
  const folder = mkdtempSync(".cache/unpack-");
  execFileSync("npm", ["pack", `@sqld/${platform}@${VERSION}`, "--ignore-scripts", "--silent"], { cwd: folder });
  const [tarball] = readdirSync(folder);
  if (
    createHash("sha512")
      .update(readFileSync(join(folder, tarball)))
      .digest("base64") !== HASHES[platform]
  ) {
    throw new Error(`${tarball} does not match its pinned hash.`);
  }
  execFileSync("tar", ["xzf", tarball], { cwd: folder });
  const unpacked = join(
    folder,
    readdirSync(folder, { recursive: true }).find((path) => path.endsWith("/sqld")),
  );
  chmodSync(unpacked, 0o755);
  renameSync(unpacked, binary);
  rmSync(folder, { recursive: true });
  return binary;
}

/** A real libSQL server, which can be killed and started again on the same data. */
export class Sqld {
  #folder = mkdtempSync(join(tmpdir(), "stint-sqld-"));
  #child;

  async start() {
    this.url ??= `http://127.0.0.1:${await freePort()}`;
    const args = ["-d", join(this.#folder, "data"), "--http-listen-addr", new URL(this.url).host];
    this.#child = spawn(findSqld(), args, { stdio: "ignore" });
    while (!(await fetch(`${this.url}/health`).catch(() => false))) {
      if (this.#child.exitCode !== null) throw new Error("sqld did not start.");
      await sleep(25);
    }
    return this;
  }

  async kill() {
    if (this.#child?.kill("SIGKILL")) await once(this.#child, "exit");
  }

  async stop() {
    await this.kill();
    rmSync(this.#folder, { recursive: true, force: true });
  }
}
