import { copyFileSync, cpSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { Runtime } from "../test/harness/runtime.ts";
import { Store } from "./store.ts";

const SECRET = "soak-secret-0123456789abcdef";
export const WEBHOOK_SECRET = `whsec_${btoa("a secret for the soak")}`;

/** What is being tested: workerd with one of the Worker's builds, and sqld unless the trace store is embedded. */
export class System {
  /** The requests on their way that concern an object, as `{ address }`. */
  requests = new Set();
  /** False during a restart. */
  up = true;
  #restart;
  #ledger;
  #port;
  #stopping = new AbortController();

  constructor(ledger, { builds, ports, store }) {
    this.#ledger = ledger;
    this.#port = ports.workerd;
    this.builds = builds;
    this.sqld = store === "sqld" ? new Store(ports.sqld) : undefined;
    this.state = mkdtempSync(join(tmpdir(), "stint-soak-"));
    this.script = join(builds.folder, "worker-live.js");
  }

  /** On the released Stint, if that was built. */
  async start(urls) {
    await this.sqld?.start();
    this.deploy(this.builds.workers[0] ? 0 : 1);
    const bindings = { ...urls, STINT_SECRET_KEY: SECRET, WEBHOOK_SECRET, LIBSQL_URL: this.sqld?.url };
    const { script, state } = this;
    this.runtime = new Runtime({ script, state, bindings, port: this.#port, r2Buckets: ["FILES"] });
    await this.runtime.start();
    this.#supervise().catch(() => {}); // it ends by rejecting
  }

  /** Takes effect at the next start. */
  deploy(release) {
    this.release = release;
    copyFileSync(this.builds.workers[release], this.script);
  }

  async stop({ keep }) {
    this.#stopping.abort();
    await this.#restart?.catch(() => {}); // it has been reported
    await Promise.all([this.runtime?.stop(), this.sqld?.stop()]);
    if (keep) {
      writeFileSync(join(this.builds.folder, "workerd.log"), this.runtime?.output ?? "");
      cpSync(this.state, join(this.builds.folder, "state"), { recursive: true });
    }
    rmSync(this.state, { recursive: true, force: true });
  }

  /** `stint/client`, with the secret key. */
  client(baseUrl = this.runtime.url) {
    return this.builds.client.createClient({ baseUrl, token: SECRET });
  }

  get stopped() {
    return this.#stopping.signal.aborted;
  }

  /** Rejects once the soak is over, which ends every loop that waits. */
  pause(ms) {
    return sleep(ms, undefined, { signal: this.#stopping.signal });
  }

  /** One request. Resolves to nothing unless it got an answer that says whether it was taken. */
  async attempt(method, path, { body, token = SECRET, address, headers: more } = {}) {
    const request = { address };
    if (address) this.requests.add(request);
    const headers = {
      connection: "close",
      "content-type": "application/json",
      authorization: `Bearer ${token}`,
      ...more?.(),
    };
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
    for (let gap = 200; ; gap = Math.min(gap * 1.4, 1000)) {
      const body = await this.get(path);
      if (done(body)) return body;
      await this.pause(gap);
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
    return this.interrupt(address, () => this.attempt("POST", "/reset", { body: { address } }));
  }

  /** SIGKILL, sent before this returns, and a restart on the same state. */
  async crash() {
    if (this.stopped) return;
    this.up = false;
    this.#restart = this.interrupt(undefined, () => this.runtime.kill()).then(() => this.runtime.start());
    await this.#restart;
    this.up = true;
  }

  /** Records a fault that may cut work off. */
  async interrupt(address, cause) {
    const interruption = { address, from: Date.now() };
    this.#ledger.interruptions.push(interruption);
    const outcome = await cause();
    interruption.to = Date.now();
    return outcome !== undefined;
  }

  async #supervise() {
    for (;;) {
      await this.pause(2000);
      if (await this.sqld?.reviveIfHung()) this.#ledger.count("times that sqld hung, and was restarted");
    }
  }
}
