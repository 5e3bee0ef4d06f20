import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, vi } from "vitest";
import { SECRET } from "./app.ts";
import { freePort } from "./runtime.ts";

/**
 * `wrangler dev`, with state of its own. Given settings, it is what `npm start` runs. Given a `project` instead, it is
 * that project's own wrangler, with its own secrets.
 */
export class DevServer {
  #folder = mkdtempSync(join(tmpdir(), "stint-dev-"));
  #project;
  #child;

  constructor({ project, ...settings } = {}) {
    this.#project = project;
    const lines = Object.entries({ STINT_SECRET_KEY: SECRET, ...settings }).map((pair) => pair.join("="));
    writeFileSync(join(this.#folder, "settings"), lines.join("\n"));
  }

  async start() {
    this.port ??= await freePort();
    const [command, ready] = this.#project
      ? [["node_modules/wrangler/bin/wrangler.js", "dev"], /Ready on/]
      : [["scripts/start.ts", `--env-file=${join(this.#folder, "settings")}`], /Open http\S+ to chat/];
    const args = ["--ip", "127.0.0.1", "--port", this.port, "--inspector-port", await freePort()];
    const env = { ...process.env, TMPDIR: this.#folder, WRANGLER_REGISTRY_PATH: join(this.#folder, "registry") };
    const options = { cwd: this.#project, detached: true, env };
    this.#child = spawn(process.execPath, [...command, ...args, "--persist-to", this.#folder], options);
    this.output = "";
    for (const stream of [this.#child.stdout, this.#child.stderr]) {
      stream.on("data", (text) => {
        this.output += text;
      });
    }
    await vi.waitFor(() => expect(this.output).toMatch(ready), { timeout: 90_000 });
    this.url = `http://127.0.0.1:${this.port}`;
    this.dashboardLink = this.output.match(/in the dashboard: (\S+)/)?.[1];
    return this;
  }

  async kill() {
    process.kill(-this.#child.pid, "SIGKILL");
    await once(this.#child, "close");
  }

  async stop() {
    await this.kill();
    rmSync(this.#folder, { recursive: true, force: true, maxRetries: 5 });
  }
}
