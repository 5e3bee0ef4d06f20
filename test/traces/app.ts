import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { createClient } from "@libsql/client/web";
import { afterAll, beforeAll, vi } from "vitest";
import { TestApp } from "../harness/app.ts";
import { TRACES_WORKER } from "../harness/setup.ts";
import { Sqld } from "../harness/sqld.ts";

export const DRIVERS = ["embedded", "libSQL"];

/** A trace as indented lines. */
export function outline(spans, parentId = spans[0]?.parentId, depth = 0) {
  return spans
    .filter((span) => span.parentId === parentId)
    .flatMap(({ id, kind, name, status }) => [
      `${"  ".repeat(depth)}${kind} ${kind === "llm" ? "" : `${name} `}${status}`,
      ...outline(spans, id, depth + 1),
    ]);
}

export async function allPages(app, path) {
  const items = [];
  for (let page = await app.get(path); ; page = await app.get(`${path}&cursor=${page.nextCursor}`)) {
    items.push(...page.data);
    if (!page.nextCursor) return items;
  }
}

/** The network between the Worker and sqld. It keeps each request, and can lose an answer after the commit. */
class Wire {
  requests = [];
  /** The answer to the next request that contains this is lost. */
  loseAnswerTo;
  #server = createServer(async (request, response) => {
    try {
      const sent = { path: request.url, body: await text(request) };
      this.requests.push(sent);
      const answer = await this.send(sent);
      if (this.loseAnswerTo && sent.body.includes(this.loseAnswerTo)) {
        this.loseAnswerTo = undefined;
        throw new Error("Lost.");
      }
      response.writeHead(answer.status, { "content-type": "application/json" }).end(await answer.text());
    } catch {
      response.destroy();
    }
  });

  async start(target) {
    this.send = ({ path, body }) => fetch(target + path, body ? { method: "POST", body } : {});
    await once(this.#server.listen(0, "127.0.0.1"), "listening");
    this.url = `http://127.0.0.1:${this.#server.address().port}`;
  }

  stop() {
    this.#server.closeAllConnections();
    this.#server.close();
  }
}

class TraceApp extends TestApp {
  sqld;
  wire = new Wire();

  /** Reads the store directly, as a team's own SQL would. */
  async sql(query, ...args) {
    if (!this.sqld) return this.probe("traces:traces", "sql", query, ...args);
    return (await createClient({ url: this.sqld.url }).execute(query, args)).rows.map((row) => ({ ...row }));
  }

  /** Everything in the store, as text. */
  async dump({ withLedger = true } = {}) {
    const tables = await this.sql("SELECT name FROM sqlite_master WHERE type = 'table' AND name GLOB 'stint_*'");
    const wanted = tables.filter(({ name }) => withLedger || !name.startsWith("stint_usage"));
    return JSON.stringify(await Promise.all(wanted.map(({ name }) => this.sql(`SELECT * FROM ${name}`))));
  }

  /** Starts a run of the Worker's actions, whose model gives these replies. */
  work(actions, { replies = [], task = "work", scope = crypto.randomUUID(), ...options } = {}) {
    this.world.script(scope, ...replies);
    return this.script(actions, { task, scope, ...options });
  }

  /** Waits for a run's or chat's trace to be whole, and gives its spans. */
  async traced({ path }, roots = 1) {
    const read = () => allPages(this, `${path}/trace?limit=1000`);
    const whole = (spans) =>
      spans.filter(({ kind }) => /run|turn/.test(kind)).length >= roots &&
      spans.every(({ status }) => status !== "running");
    await vi.waitUntil(async () => whole(await read()), { timeout: 90_000, interval: 60 });
    return read();
  }

  query = async (body) => (await this.post("/v1/query", body)).data;
  cron = () => this.request("GET", "/cdn-cgi/local/scheduled");
}

/** The Worker in this folder, on one of the two stores. */
export function traceApp(driver, bindings = {}) {
  const app = new TraceApp();
  beforeAll(async () => {
    if (driver === "libSQL") {
      app.sqld = await new Sqld().start();
      await app.wire.start(app.sqld.url);
    }
    await app.start({
      script: TRACES_WORKER,
      bindings: { LIBSQL_URL: app.wire.url, ...(typeof bindings === "function" ? bindings() : bindings) },
    });
  });
  afterAll(async () => {
    await app.stop();
    app.wire.stop();
    await app.sqld?.stop();
  });
  return app;
}
