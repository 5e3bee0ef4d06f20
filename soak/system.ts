import { copyFileSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { bundle } from "../test/harness/bundle.ts";
import { Runtime } from "../test/harness/runtime.ts";
import { sabotaging } from "./sabotage.ts";
import { Store } from "./store.ts";

const SECRET = "soak-secret-0123456789abcdef";

/** What is being tested: workerd with one of two releases of the Worker, and sqld. */
export class System {
  sqld = new Store();
  /** The requests on their way that concern an object, as `{ address }`. */
  requests = new Set();
  release = 1;
  #ledger;
  #stopping = new AbortController();

  constructor(ledger) {
    this.#ledger = ledger;
    mkdirSync(".cache/soak", { recursive: true });
    this.folder = resolve(mkdtempSync(".cache/soak/run-"));
    this.state = join(this.folder, "state");
  }

  async start(outsideUrl, sabotage) {
    const build = (release) =>
      bundle(join(import.meta.dirname, "worker/index.ts"), this.#script(release), {
        define: { RELEASE: String(release) },
        plugins: sabotage ? [sabotaging(sabotage)] : [],
      });
    await Promise.all([build(1), build(2)]);
    await this.sqld.start();
    this.deploy(1);
    const bindings = { STINT_SECRET_KEY: SECRET, OUTSIDE: outsideUrl, LIBSQL_URL: this.sqld.url };
    this.runtime = new Runtime({ script: this.#script("live"), state: this.state, bindings });
    await this.runtime.start();
    this.#supervise().catch(() => {}); // it ends by rejecting
  }

  /** Takes effect at the next start. */
  deploy(release) {
    this.release = release;
    copyFileSync(this.#script(release), this.#script("live"));
  }

  async stop({ keep }) {
    this.#stopping.abort();
    await Promise.all([this.runtime?.stop(), this.sqld.stop()]);
    if (keep) writeFileSync(join(this.folder, "workerd.log"), this.runtime?.output ?? "");
    else rmSync(this.folder, { recursive: true });
  }

  get stopped() {
    return this.#stopping.signal.aborted;
  }

  /** Rejects once the soak is over, which ends every loop that waits. */
  pause(ms) {
    return sleep(ms, undefined, { signal: this.#stopping.signal });
  }

  /** One request. Resolves to nothing unless it got an answer that says whether it was taken. */
  async attempt(method, path, { body, token = SECRET, address } = {}) {
    const request = { address };
    if (address) this.requests.add(request);
    const headers = { connection: "close", "content-type": "application/json", authorization: `Bearer ${token}` };
    const reply = await fetch(this.runtime.url + path, { method, headers, body: body && JSON.stringify(body) })
      .then(async (response) => {
        const json = response.headers.get("content-type")?.includes("json");
        return { status: response.status, body: await (json ? response.json() : response.text()) };
      })
      .catch(() => undefined);
    this.requests.delete(request);
    if (method !== "GET") this.#ledger.note(`${method} ${path} ${JSON.stringify(body) ?? ""}: ${reply?.status}`);
    this.#ledger.require(reply?.status !== 500, "a request got a 500", path, reply?.body);
    return reply?.status < 500 ? reply : undefined;
  }

  /** Repeats a request until it gets such an answer. */
  async insist(method, path, options) {
    for (;;) {
      const reply = await this.attempt(method, path, options);
      if (reply) return reply;
      await this.pause(200);
    }
  }

  async succeed(method, path, options) {
    const { status, body } = await this.insist(method, path, options);
    const rule = status === 404 ? "something acknowledged was lost" : "a sound request was refused";
    this.#ledger.require(status === 200, rule, path, body);
    return body;
  }

  get = (path) => this.succeed("GET", path);
  post = (path, body, address) => this.succeed("POST", path, { body, address });

  /** Reads until `done`. A read starts no work and sets no alarm, so it cannot rescue what is stuck. */
  async poll(path, done) {
    for (;;) {
      const body = await this.get(path);
      if (done(body)) return body;
      await this.pause(250);
    }
  }

  async list(path) {
    const items = [];
    for (let cursor = ""; cursor !== null; ) {
      const page = await this.get(cursor ? `${path}&cursor=${encodeURIComponent(cursor)}` : path);
      items.push(...page.data);
      cursor = page.nextCursor;
    }
    return items;
  }

  /** Drops an object's memory and connections, as a move between machines does. Resolves to whether it did. */
  reset(address) {
    return this.#interrupt(address, () => this.attempt("POST", "/reset", { body: { address } }));
  }

  /** SIGKILL, sent before this returns, and a restart on the same state. */
  async crash() {
    await this.#interrupt(undefined, () => this.runtime.kill());
    await this.runtime.start();
  }

  async #supervise() {
    for (;;) {
      await this.pause(5000);
      if (await this.sqld.reviveIfHung()) this.#ledger.count("times that sqld hung, and was restarted");
    }
  }

  async #interrupt(address, cause) {
    const interruption = { address, from: Date.now() };
    this.#ledger.interruptions.push(interruption);
    const outcome = await cause();
    interruption.to = Date.now();
    return outcome !== undefined;
  }

  #script(name) {
    return join(this.folder, `worker-${name}.js`);
  }
}
