import { once } from "node:events";
import { connect, createServer } from "node:net";
import { text as readText } from "node:stream/consumers";
import { describe, expect, onTestFinished, test } from "vitest";
import { connectUnread, replyUnread } from "../../bench/chat-jobs.ts";
import { createClient } from "../../src/client/index.ts";
import { scaleApp } from "../harness/scale-app.ts";
import { stockTransport, Tab, TRANSPORTS } from "../harness/stock-client.ts";

const { app, ask } = scaleApp("slow-clients");

/** A link to the app that passes on only as many bytes of its answers as it has been allowed. */
async function slowLink() {
  const link = { passed: 0, allowed: 100_000 };
  const upstreams = [];
  const server = createServer((client) => {
    const upstream = connect(Number(new URL(app.url).port), "127.0.0.1");
    upstreams.push(upstream);
    client.on("error", () => {}).pipe(upstream);
    upstream.on("error", () => {}).on("close", () => client.end());
    upstream.on("data", (bytes) => {
      client.write(bytes);
      link.passed += bytes.length;
      if (link.passed >= link.allowed) upstream.pause();
    });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    for (const upstream of upstreams) upstream.destroy();
    server.close();
  });
  link.allow = (bytes) => {
    link.allowed = bytes;
    for (const upstream of upstreams) upstream.resume();
  };
  return Object.assign(link, { url: `http://127.0.0.1:${server.address().port}` });
}

describe.each(TRANSPORTS)("on a reply of 10 MB, over %s", (kind) => {
  // An API key's sockets pass through the Worker.
  test.each(["the secret key", "an API key"])("twenty clients with %s that never read are dropped", async (who) => {
    const key = who === "an API key" ? (await ask("/v1/keys", { name: kind, role: "operator" })).key : app.key;
    const id = crypto.randomUUID();
    const clients = await replyUnread({ ...app, key }, id, 10_000, kind);
    onTestFinished(() => clients.map((client) => client.destroy()));
    await expect.poll(async () => (await ask(`/sockets/${id}`)).open).toBe(20);

    const openAfterAMinute = () => ask("/advance/60000").then(() => ask(`/sockets/${id}`));
    await expect.poll(openAfterAMinute, { interval: 500 }).toEqual({ open: 0 });
    if (kind === "websocket") clients[0].write(Buffer.from([0x88, 0x80, 0, 0, 0, 0])); // its half of the closing
    const sent = await readText(clients[0]);
    expect(sent.length).toBeLessThan(9e6); // nearly all of it was in the system's buffers
    expect(sent.slice(-300)).toContain(kind === "sse" ? "resume the stream" : "The client was not reading");
  });

  test("a stock client that takes over a minute ends with all of it", async () => {
    const id = crypto.randomUUID();
    const scopes = { read: { chats: [id] }, write: { chats: [id] } };
    const { token } = await ask("/v1/auth/tokens", { scopes, expiresIn: "1d" });
    const link = await slowLink();
    const transport = stockTransport(kind, { url: link.url, agent: "long", chatId: id, token });
    onTestFinished(() => transport.close?.());
    const tab = new Tab({ id, transport });
    const sending = tab.sendMessage({ text: "10000" });
    for (const allowed of [100_000, 2.4e6, 4.8e6, 7.2e6]) {
      link.allow(allowed);
      await expect.poll(() => link.passed).toBeGreaterThanOrEqual(allowed);
      await ask("/advance/20000");
    }
    link.allow(Number.POSITIVE_INFINITY);
    await sending;

    const [stored] = (await ask(`/v1/chats/${id}/messages?limit=1`)).data;
    expect([tab.error, tab.text.length, tab.text === stored.parts.at(-1).text]).toEqual([undefined, 1e7, true]);
  });
});

describe("on a run that streams 14 MB", () => {
  /** Gives its id once it has streamed the first half, or all if it does not wait. */
  async function streamed(options) {
    const { id } = await ask("/v1/tasks/streaming/trigger", { payload: { kilobytes: 7000, ...options } });
    await expect.poll(async () => (await ask(`/v1/runs/${id}`)).status).toMatch(/WAITING|COMPLETED/);
    return id;
  }
  const streamTheRest = (id) => ask("/advance/86400000").then(() => ask(`/wake/${id}`));

  test.each(TRANSPORTS.flatMap((kind) => ["the secret key", "an API key"].map((who) => [kind, who])))(
    "twenty followers over %s, with %s, that never read are dropped",
    async (kind, who) => {
      const key =
        who === "an API key" ? (await ask("/v1/keys", { name: `${kind} follower`, role: "viewer" })).key : app.key;
      const id = await streamed();
      const follow = () => connectUnread({ ...app, key }, `/v1/runs/${id}`, kind, { events: "events" });
      const clients = await Promise.all(Array.from({ length: 20 }, follow));
      onTestFinished(() => clients.map((client) => client.destroy()));
      await expect.poll(() => ask(`/sockets/${id}`)).toEqual({ open: 20 });

      const openAfterAMinute = () => ask("/advance/60000").then(() => ask(`/sockets/${id}`));
      await expect.poll(openAfterAMinute, { interval: 500 }).toEqual({ open: 0 });
    },
  );

  /** Follows it over a link that has stalled. `caughtUp` lets all pass, and resolves at the end. */
  async function fallBehind(id) {
    const link = await slowLink();
    const events = [];
    const following = (async () => {
      for await (const event of createClient({ baseUrl: link.url, token: app.key }).runs.subscribe(id))
        events.push(event);
    })();
    await expect.poll(() => link.passed).toBeGreaterThanOrEqual(100_000);
    const caughtUp = () => {
      link.allow(Number.POSITIVE_INFINITY);
      return following;
    };
    return { events, caughtUp };
  }
  const completed = (id) => expect.poll(async () => (await ask(`/v1/runs/${id}`)).status).toBe("COMPLETED");

  test.each([0, 3])(
    "a follower that falls behind gets every chunk once, in order, through %i more generations",
    async (generations) => {
      const id = await streamed({ generations });
      const { events, caughtUp } = await fallBehind(id);
      await streamTheRest(id);
      await completed(id);
      await caughtUp();

      const received = events.filter(({ type }) => type === "stream");
      expect(received.map(({ position }) => position)).toEqual(received.map((_, index) => index + 1));
      expect(received.flatMap(({ chunks }) => chunks).length).toBe(1400 + generations * 2);
      expect(events.at(-1).run.status).toBe("COMPLETED");
    },
  );

  test("if the run is deleted meanwhile, it is told so, and not that it has had all", async () => {
    const id = await streamed({ waits: false });
    const { events, caughtUp } = await fallBehind(id);
    await createClient({ baseUrl: app.url, token: app.key }).runs.delete(id);
    await expect(caughtUp()).rejects.toMatchObject({ code: "run_not_found" });
    expect(events.filter(({ type }) => type === "run")).toEqual([]);
  });
});
