import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { Webhook } from "standardwebhooks";
import { afterAll, afterEach, beforeAll, expect, vi } from "vitest";

export const HUB = "settings:alerts";
export const DESTINATIONS = "/v1/alerts/destinations";
export const MINUTE = 60_000;
export const HOUR = 60 * MINUTE;
/** Longer than the hub holds incidents, with up to 200 destinations. */
const GATHERED = 4000;

export function incident(fields = {}) {
  const id = crypto.randomUUID();
  const source = { task: "sync", agent: null, runId: `run_${id}`, chatId: null, turnId: null, tags: [] };
  const error = { name: "TypeError", message: "x is not a function", fingerprint: "fp", approvalId: null };
  return { id, type: "run.failed", at: Date.now(), ...source, ...error, ...fields };
}

/** Destinations on a server outside the runtime, and ways to make alerts happen. Each test starts with none. */
export function alerting(app) {
  const endpoints = new Map();
  let skew = 0;
  const server = createServer(async (request, response) => {
    const endpoint = endpoints.get(request.url);
    const raw = await text(request);
    const answer = endpoint.answers.shift() ?? endpoint.otherwise;
    endpoint.requests.push({ headers: request.headers, raw, body: JSON.parse(raw), at: Date.now() + skew });
    await answer.pass?.();
    response.writeHead(answer.status ?? 200, answer.headers).end(answer.message ?? "ok");
  });
  beforeAll(() => once(server.listen(0, "127.0.0.1"), "listening"));
  afterAll(() => server.close().closeAllConnections());
  const made = [];
  afterEach(async () => {
    await advance(GATHERED, HUB);
    await Promise.all(made.splice(0).map((path) => app.request("DELETE", path)));
  });

  function advance(ms, ...addresses) {
    skew += ms;
    return app.advance(ms, ...addresses);
  }

  /** `answers` are for its first requests, in the form of the world's plans. */
  function endpoint(answers = [], otherwise = {}) {
    const path = `/hooks/${crypto.randomUUID()}`;
    const url = `http://127.0.0.1:${server.address().port}${path}`;
    endpoints.set(path, { url, secretPath: path, requests: [], answers, otherwise });
    return endpoints.get(path);
  }

  async function destination({ answers, otherwise, ...options } = {}) {
    const target = options.endpoint ?? endpoint(answers, otherwise);
    const body = { type: "webhook", name: "On call", url: target.url, ...options, endpoint: undefined };
    const { id, secret } = await app.post(DESTINATIONS, body);
    const path = `${DESTINATIONS}/${id}`;
    const address = `settings:alert-senders/${id}`;
    made.push(path);
    const delivery = async () => (await app.get(path)).delivery;
    return Object.assign(target, {
      id,
      secret,
      path,
      address,
      delivery,
      change: async (body) => (await app.request("PATCH", path, { body })).body,
      /** Waits for its `count`th request, and for Stint to have stored the answer. Resolves to every body. */
      async received(count) {
        await expect.poll(() => target.requests.length).toBeGreaterThanOrEqual(count);
        await expect.poll(async () => (await app.probe(address, "inspect")).awake).toBe(0);
        expect(target.requests).toHaveLength(count);
        return target.requests.map(({ body }) => body);
      },
    });
  }

  const feed = (...incidents) => app.probe(HUB, "call", "report", [incidents]);

  /** Lets the hub hand out what it holds, and waits until the senders have it. */
  async function handOut() {
    await advance(GATHERED, HUB);
    await expect.poll(() => app.probe(HUB, "sql", "SELECT lane FROM outbox")).toEqual([]);
  }

  async function report(...incidents) {
    await feed(...incidents);
    await handOut();
  }

  return { endpoint, destination, feed, handOut, report, advance, now: () => Date.now() + skew };
}

/** As a receiver would, at the time by the Worker's clock when the request came. */
export function verify(secret, { raw, headers, at }) {
  const now = vi.spyOn(Date, "now").mockReturnValue(at);
  try {
    return new Webhook(secret).verify(raw, headers);
  } finally {
    now.mockRestore();
  }
}
