import { afterEach, describe, expect, test, vi } from "vitest";
import { createClient, StintClientError } from "../../src/client/index.ts";
import { SECRET, sharedApp } from "../harness/app.ts";
import { loseAnswer, Network } from "../harness/network.ts";
import { gate } from "../harness/world.ts";

const app = sharedApp();
afterEach(() => void vi.useRealTimers());

function connect(token = SECRET, options = {}) {
  const network = new Network();
  return { network, client: createClient({ baseUrl: app.url, token, ...network.options, ...options }) };
}
const failure = (promise) =>
  promise.then(
    () => expect.unreachable(),
    (error) => error,
  );

describe("errors", () => {
  test("a refusal has the server's code, status and message, and is not retried", async () => {
    const { client, network } = connect();
    const error = await failure(client.runs.retrieve("run_none"));
    expect(error).toBeInstanceOf(StintClientError);
    expect(error).toMatchObject({ code: "run_not_found", status: 404, message: expect.stringContaining("run_none") });
    expect(network.requests).toHaveLength(1);
  });

  test("an answer that is not Stint's points at baseUrl", async () => {
    const { client, network } = connect();
    network.plan(
      () => new Response("<html>"),
      () => new Response("Not found", { status: 404 }),
    );
    for (const status of [200, 404]) {
      expect(await failure(client.runs.retrieve("a"))).toMatchObject({
        code: "unexpected_response",
        status,
        message: expect.stringContaining("baseUrl"),
      });
    }
  });

  test.each([
    [{ baseUrl: undefined }, /baseUrl must be/],
    [{ baseUrl: "localhost:8787" }, /baseUrl must be/],
    [{ token: " " }, /`token` must be/],
    [{ token: async () => ({ token: "a" }) }, /returns one as a string/],
  ])("bad options say what to fix: %o", async (options, message) => {
    const { client, network } = connect(SECRET, options);
    await expect(client.runs.retrieve("a")).rejects.toThrow(message);
    expect(network.requests).toEqual([]);
  });

  test("what JSON would lose is refused, not sent", async () => {
    const { client, network } = connect();
    for (const payload of [{ ids: new Set([1]) }, { n: 1n }]) {
      expect(await failure(client.tasks.trigger("echo", payload))).toMatchObject({ code: "invalid_value" });
    }
    expect(network.requests).toEqual([]);
  });
});

test("ids stay text, and one that a URL cannot hold is refused", async () => {
  const { client, network } = connect();
  const id = "a/b?c#d %2F é $& {chatId}";
  await client.chats.create({ id, agent: "support" });
  expect(await client.chats.retrieve(id)).toMatchObject({ id });
  for (const bad of ["", ".", "..", undefined]) await expect(client.runs.delete(bad)).rejects.toThrow(/Check the id/);
  expect(network.requests).toHaveLength(2);
});

test("a baseUrl keeps its path", async () => {
  const { client, network } = connect(SECRET, { baseUrl: ` ${app.url}/stint/ ` });
  await failure(client.runs.retrieve("a"));
  expect(network.requests).toEqual(["GET /stint/v1/runs/a"]);
});

describe("retries", () => {
  test("a read outlasts a lost answer and a gateway's error, but not for ever", async () => {
    const { client, network } = connect();
    const { id } = await client.tasks.trigger("echo", 1);
    network.plan(loseAnswer, () => new Response("Bad gateway", { status: 502 }));
    expect(await client.runs.retrieve(id)).toMatchObject({ id });
    network.requests = [];
    network.down = true;
    expect(await failure(client.runs.retrieve(id))).toMatchObject({ code: "network_error", status: 0 });
    expect(network.requests).toHaveLength(5);
  });

  test("a trigger whose answer is lost is sent again, and makes one run", async () => {
    const { client, network } = connect();
    let first;
    network.plan(async (real) => {
      first = await (await real()).json();
      throw new TypeError("fetch failed");
    });
    expect((await client.tasks.trigger("echo", 1)).id).toBe(first.id);
    expect((await client.tasks.trigger("echo", 1)).id).not.toBe(first.id);
  });

  test("a signal ends them, with its own reason", async () => {
    const { client, network } = connect();
    const controller = new AbortController();
    network.plan((real) => {
      controller.abort(new Error("Never mind"));
      return real();
    });
    await expect(client.runs.retrieve("a", { signal: controller.signal })).rejects.toThrow("Never mind");
    expect(network.requests).toHaveLength(1);
  });
});

test("a token function is asked once, and once more when its token has expired", async () => {
  const token = vi.fn(() => app.token({ write: { tasks: ["echo"] } }, { expiresIn: "1h" }));
  const { client } = connect(token);
  const fixed = connect(await app.token({ write: { tasks: ["echo"] } })).client;
  const several = () => Promise.all([1, 2, 3].map((n) => client.tasks.trigger("echo", n)));
  await several();
  expect(token).toHaveBeenCalledTimes(1);
  await app.advance(2 * 3_600_000);
  await several();
  expect(token).toHaveBeenCalledTimes(2);
  expect(await failure(fixed.tasks.trigger("echo", 1))).toMatchObject({ code: "token_expired", status: 401 });
  expect(await failure(connect(() => "wrong").client.runs.list())).toMatchObject({ code: "unauthorized" });
});

test("a list is one page when awaited, and every page when iterated, fetched as needed", async () => {
  const { client, network } = connect();
  const items = Array.from({ length: 5 }, (_, payload) => ({ payload, options: { tags: ["paged"] } }));
  const { runs } = await client.tasks.batchTrigger("echo", items);
  await expect.poll(async () => (await client.runs.list({ tag: "paged" })).data.length).toBe(5);

  const query = { tag: "paged", limit: 2 };
  const { data, nextCursor } = await client.runs.list(query);
  const rest = await Array.fromAsync(client.runs.list({ ...query, cursor: nextCursor }));
  expect([data.length, rest.length]).toEqual([2, 3]);
  expect([...data, ...rest].map(({ id }) => id).sort()).toEqual(runs.map(({ id }) => id).sort());

  network.requests = [];
  for await (const _ of client.runs.list(query)) break;
  expect(network.requests).toHaveLength(1);
});

describe("following a run", () => {
  async function start(client) {
    const [scope, first, second] = [crypto.randomUUID(), gate(), gate()];
    app.world.plan(scope, "first", first);
    app.world.plan(scope, "second", second);
    const actions = [
      ["append", "out", "é"],
      ["metadata", "set", "stage", "one"],
      ["step", "first"],
      ["append", "out", "b"],
      ["step", "second"],
      ["append", "out", "c"],
    ];
    return { first, second, handle: await client.tasks.trigger("script", { scope, actions }) };
  }

  function record(subscription) {
    const events = [];
    const done = (async () => {
      for await (const event of subscription) events.push(event);
    })();
    return { events, done, text: () => events.flatMap(({ chunks = [] }) => chunks).join("") };
  }

  test("wait gives the output as it travels", async () => {
    const { client } = connect();
    expect(await client.runs.wait(await client.tasks.trigger("rich"))).toMatchObject({
      status: "COMPLETED",
      output: { at: "1970-01-01T00:00:00.000Z", big: "18446744073709551616", set: [1], bytes: "AQ==" },
    });
  });

  test("it has no gap or repeat through an expired token and a restart of the server", async () => {
    const { handle, first, second } = await start(connect().client);
    const token = vi.fn(() => app.token({ read: { runs: [handle.id] } }));
    const { events, done, text } = record(connect(token).client.runs.subscribe(handle));
    await first.reached;
    await expect.poll(text).toBe("é");
    await app.advance(2 * 3_600_000);
    first.open();
    await expect.poll(text).toBe("éb");
    expect(token).toHaveBeenCalledTimes(2);
    await second.reached;
    await app.crash();
    await done;
    expect(text()).toBe("ébc");
    expect(events.at(-1).run).toMatchObject({ status: "COMPLETED", metadata: { stage: "one" } });
  });

  test("a connection that falls silent is replaced", async () => {
    const { client, network } = connect();
    const { handle, first, second } = await start(client);
    vi.useFakeTimers({ toFake: ["setInterval", "clearInterval"] });
    const silent = Promise.withResolvers();
    network.plan((_, { signal }) => {
      const body = new ReadableStream({
        start: (controller) => signal.addEventListener("abort", () => controller.error(signal.reason)),
        pull: silent.resolve,
      });
      return new Response(body, { headers: { "content-type": "text/event-stream" } });
    });
    const { done, text } = record(client.runs.subscribe(handle.id));
    await silent.promise;
    vi.advanceTimersByTime(50_000);
    first.open();
    second.open();
    await done;
    expect(text()).toBe("ébc");
    expect(vi.getTimerCount()).toBe(0);
  });

  test("it ends on a refusal, on a signal, and on leaving the loop", async () => {
    const { client, network } = connect();
    const { handle } = await start(client);
    const stranger = connect(await app.token({ read: { runs: ["other"] } })).client;
    expect(await failure(stranger.runs.wait(handle))).toMatchObject({ code: "forbidden", status: 403 });

    const controller = new AbortController();
    const { events, done } = record(client.runs.subscribe(handle, { signal: controller.signal }));
    await expect.poll(() => events.length).toBeGreaterThan(0);
    controller.abort(new Error("Enough"));
    await expect(done).rejects.toThrow("Enough");

    let connection;
    network.plan((real, { signal }) => {
      connection = signal;
      return real();
    });
    for await (const _ of client.runs.subscribe(handle)) break;
    expect(connection.aborted).toBe(true);
  });
});
