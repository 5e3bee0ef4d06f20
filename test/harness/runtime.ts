import { fork } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";

export const CLASSES = ["StintChat", "StintRun", "StintGate", "StintScheduler", "StintSettings", "StintTraces"];

const PORTS_EACH = 1000;
const firstPort = 20_000 + (Number(process.env.VITEST_POOL_ID ?? 0) % 12) * PORTS_EACH;
let portsTried = Math.floor(Math.random() * PORTS_EACH);

/**
 * Nothing must take the port while its server is down. So it is below the range that the system hands out, and each
 * of Vitest's workers counts through a range of its own.
 */
export async function freePort() {
  for (;;) {
    const port = firstPort + (portsTried++ % PORTS_EACH);
    const server = createServer().listen(port, "127.0.0.1");
    if (await once(server, "listening").catch(() => false)) {
      await new Promise((resolve) => server.close(resolve));
      return port;
    }
  }
}

/** A real workerd, in a process group of its own so that it can be killed outright and restarted on the same state. */
export class Runtime {
  output = "";
  #folder = mkdtempSync(join(tmpdir(), "stint-"));
  #options;
  #child;

  constructor(options) {
    this.#options = { classes: CLASSES, queue: true, state: join(this.#folder, "state"), ...options };
  }

  get url() {
    return `http://127.0.0.1:${this.#options.port}`;
  }

  /** The id of its process group. */
  get group() {
    return this.#child.pid;
  }

  /** `bindings` stand for a deploy: the test Worker's code looks at them. */
  async start(bindings = {}) {
    this.#options.port ??= await freePort();
    const options = { ...this.#options, bindings: { ...this.#options.bindings, ...bindings } };
    const child = fork(join(import.meta.dirname, "serve.ts"), [JSON.stringify(options)], {
      detached: true,
      execArgv: [],
      env: { ...process.env, TMPDIR: this.#folder },
      stdio: ["ignore", "pipe", "pipe", "ipc"],
    });
    for (const stream of [child.stdout, child.stderr]) {
      stream.on("data", (text) => {
        this.output += text;
        if (process.env.SHOW_WORKER_LOGS) process.stderr.write(text);
      });
    }
    const [message] = await Promise.race([once(child, "message"), once(child, "close")]);
    if (message !== "ready") throw new Error(`workerd did not start:\n${this.output}`);
    this.#child = child;
    return this;
  }

  async kill() {
    const child = this.#child;
    if (!child) return;
    this.#child = undefined;
    process.kill(-child.pid, "SIGKILL");
    await once(child, "close"); // workerd shares the pipes, so it has gone too
  }

  async restart(bindings) {
    await this.kill();
    await this.start(bindings);
  }

  /** Drops an object's memory as hibernation does, leaving its sockets open. It waits for the object to be idle. */
  async evict(className, name) {
    this.#child.send({ className, name });
    const [message] = await once(this.#child, "message");
    if (message !== "evicted") throw new Error(message);
  }

  /** Whether any file of its storage holds this text. */
  stores(text) {
    const files = readdirSync(this.#options.state, { recursive: true, withFileTypes: true });
    return files.some((file) => file.isFile() && readFileSync(join(file.parentPath, file.name)).includes(text));
  }

  async stop() {
    await this.kill();
    rmSync(this.#folder, { recursive: true, force: true });
  }
}
