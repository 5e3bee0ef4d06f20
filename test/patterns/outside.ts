// What the patterns reach for outside the Worker, on this machine.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { DatabaseSync } from "node:sqlite";
import { buffer } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import { findChromium } from "../harness/chromium.ts";

/** A real HTTP server, until the test ends. */
export async function serve(handle) {
  const server = createServer(async (incoming, outgoing) => {
    const { method, headers } = incoming;
    const body = method === "POST" ? await buffer(incoming) : undefined;
    const response = await handle(new Request(url + incoming.url, { method, headers, body }));
    outgoing.writeHead(response.status, { ...Object.fromEntries(response.headers), connection: "close" });
    outgoing.end(await response.text());
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const url = `http://127.0.0.1:${server.address().port}`;
  onTestFinished(() => void server.close().closeAllConnections());
  return url;
}

/** As much of D1 as the pattern uses, on real SQLite. */
export function salesDatabase() {
  const db = new DatabaseSync(":memory:");
  db.exec(readFileSync("workers/patterns/migrations/0001_sales.sql", "utf8"));
  const statement = (sql, values = []) => ({
    bind: (...given) => statement(sql, given),
    all: async () => ({
      results: db
        .prepare(sql)
        .all(...values)
        .map((row) => ({ ...row })),
    }),
  });
  return { prepare: statement };
}

/** The two requests that Cloudflare's Puppeteer makes of its binding, answered by a local Chromium for each session. */
export function browserBinding() {
  const sessions = [];
  async function launch() {
    const profile = mkdtempSync(join(tmpdir(), "stint-browser-"));
    const quiet = ["--disable-background-networking", "--disable-component-update", "--no-first-run"];
    const flags = ["--headless", "--no-sandbox", "--remote-debugging-port=0", `--user-data-dir=${profile}`, ...quiet];
    const child = spawn(findChromium(), [...flags, "about:blank"], {
      detached: true,
      stdio: ["ignore", "ignore", "pipe"],
    });
    const closed = once(child, "close");
    onTestFinished(async () => {
      if (child.exitCode === null) process.kill(-child.pid, "SIGKILL"); // the group, since it may be behind a script
      await closed;
      rmSync(profile, { recursive: true, force: true, maxRetries: 5 });
    });
    for await (const line of createInterface(child.stderr)) {
      const endpoint = line.match(/ws:\/\/\S+/)?.[0];
      if (endpoint) return { endpoint, closed };
    }
    throw new Error("Chromium did not start.");
  }
  return {
    sessions,
    async fetch(url, { method }) {
      if (method === "POST") return Response.json({ sessionId: String(sessions.push(await launch()) - 1) });
      const webSocket = new WebSocket(sessions[url.split("/").at(-1)].endpoint);
      await once(webSocket, "open");
      return { webSocket: Object.assign(webSocket, { accept() {} }) };
    },
  };
}
