import { describe, expect, test } from "vitest";
import { sharedApp } from "../harness/app.ts";
import { gate } from "../harness/world.ts";

const app = sharedApp({ bindings: { SCHEDULES: { ticker: null } } });
const HOUR = 3_600_000;
const payload = { actions: [] };

/** Every way to start a run. Each resolves to the run's id. */
const paths = {
  HTTP: async (options) => (await app.post("/v1/tasks/script/trigger", { payload, options })).id,
  "an HTTP batch": async (options) =>
    (await app.post("/v1/tasks/script/batch", { items: [{ payload, options }] })).runs[0].id,
  "a handler": async (options) => (await app.call("script.trigger", payload, options)).id,
  "a handler's batch": async (options) => (await app.call("script.batchTrigger", [{ payload, options }])).runs[0].id,
  "a run": async (options) => (await (await app.script([["trigger", [], options]])).finished()).output[0],
  "a run's batch": async (options) =>
    (await (await app.script([["batch", [[[], options]]]])).finished()).output[0][0].id,
  async "a schedule"(options) {
    const { id } = await app.post("/v1/schedules", { task: "ticker", cron: "0 0 1 1 *", options });
    return (await app.post(`/v1/schedules/${id}/run`)).id;
  },
};

describe.each(Object.keys(paths))("through %s", (name) => {
  const start = async (options) => {
    const run = app.run(await paths[name](options));
    await expect.poll(run.read).toBeDefined();
    return run;
  };

  test("delay, tags, metadata, priority and concurrencyKey", async () => {
    const options = { tags: ["a", "b"], metadata: { source: "test" }, priority: 3, concurrencyKey: "acme" };
    const run = await start({ ...options, delay: "2h" });
    await app.advance(HOUR, run.address);
    expect(await run.read()).toMatchObject({ ...options, status: "DELAYED" });
    await app.advance(HOUR, run.address);
    await run.until("COMPLETED");
  });

  test("an idempotency key gives one run, until its time is up", async () => {
    const options = { idempotencyKey: name, idempotencyKeyTTL: "1h", idempotencyKeyScope: "global" };
    const [first, second] = await Promise.all([start(options), start(options)]);
    await first.until("COMPLETED");
    expect([second.id, (await start(options)).id]).toEqual([first.id, first.id]);
    await app.advance(HOUR);
    expect((await start(options)).id).not.toBe(first.id);
  });

  test("a debounce key gives one run while the triggers keep coming", async () => {
    const options = { debounce: { key: name, delay: "1h" } };
    const first = await start(options);
    await app.advance(HOUR * 0.75);
    expect((await start(options)).id).toBe(first.id);
    await app.advance(HOUR * 0.75, first.address);
    expect((await first.read()).status).toBe("DELAYED");
    await app.advance(HOUR * 0.5, first.address);
    await first.until("COMPLETED");
  });
});

test("a delay can be a time, and a delayed run can be rescheduled", async () => {
  const run = await app.script([], { options: { delay: "2035-01-01T10:00:00+02:00" } });
  expect((await run.read()).delayedUntil).toBe("2035-01-01T08:00:00.000Z");
  await app.post(`${run.path}/reschedule`, { delay: "0s" });
  await run.until("COMPLETED");
  expect((await app.request("POST", `${run.path}/reschedule`, { body: { delay: "1h" } })).status).toBe(409);
});

test("a run that cannot start within its ttl expires, and one that has started does not", async () => {
  const busy = gate();
  const first = await app.script([["step", "busy"]], {
    task: "single",
    plans: { busy: [busy] },
    options: { ttl: "1h" },
  });
  await busy.reached;
  const second = await app.script([["step", "never"]], { task: "single", options: { ttl: "1h" } });
  await app.advance(HOUR, first.address, second.address);
  busy.open();
  expect([(await first.finished()).status, (await second.finished()).status, second.names()]).toEqual([
    "COMPLETED",
    "EXPIRED",
    [],
  ]);
});

describe("an idempotency key", () => {
  test("is released by failure, and belongs to its task", async () => {
    const options = { idempotencyKey: "released" };
    const failed = await app.script([["refuse", "No."]], { options });
    await failed.until("FAILED");
    const next = await app.script([], { options });
    const elsewhere = await app.script([], { options, task: "single" });
    expect(new Set([failed.id, next.id, elsewhere.id]).size).toBe(3);
  });

  test("is its run's own inside a run", async () => {
    const twice = Array(2).fill(["trigger", [], { idempotencyKey: "mine" }]);
    const [one, other] = [
      (await (await app.script(twice)).finished()).output,
      (await (await app.script(twice)).finished()).output,
    ];
    expect([one[0] === one[1], one[0] === other[0]]).toEqual([true, false]);
  });

  test("from a public token cannot reach someone else's run, nor can the token set a priority", async () => {
    const send = async (subject, options) => {
      const token = await app.token({ write: { tasks: ["script"] } }, { subject });
      return app.request("POST", "/v1/tasks/script/trigger", { body: { payload, options }, token });
    };
    expect((await send(undefined, { idempotencyKey: "guess" })).status).toBe(403);
    const ids = [];
    for (const subject of ["alice", "alice", "bob"])
      ids.push((await send(subject, { idempotencyKey: "guess" })).body.id);
    expect([ids[0] === ids[1], ids[0] === ids[2], (await send("bob", { priority: 9 })).status]).toEqual([
      true,
      false,
      403,
    ]);
  });
});

test("debounced every 2 s, with a delay of 5 s and a maximum of 30 s: a run by 30 s, and no trigger lost", async () => {
  const scope = crypto.randomUUID();
  const options = { debounce: { key: scope, delay: "5s", maxDelay: "30s", mode: "trailing" } };
  const runs = [];
  for (let second = 0; second < 36; second += 2) {
    await app.post("/test/freeze", { frozen: true, plus: 2000 });
    runs.push(await app.script([["step", `at ${second}`]], { scope, options }));
    await app.probe(runs[0].address, "ring");
  }
  await app.post("/test/freeze", { frozen: false });
  await app.advance(60_000, runs.at(-1).address);
  await expect.poll(() => runs[0].names().sort()).toEqual(["at 28", "at 34"]);
  expect(new Set(runs.map(({ id }) => id)).size).toBe(2);
});

test("a leading debounce keeps the first payload", async () => {
  const scope = crypto.randomUUID();
  const options = { debounce: { key: scope, delay: "1h" } };
  const run = await app.script([["step", "first"]], { scope, options });
  await app.script([["step", "second"]], { scope, options });
  await app.advance(HOUR, run.address);
  expect((await run.finished()).output).toEqual(["first done"]);
});

test.each([
  [{ tags: Array.from({ length: 21 }, (_, index) => `${index}`) }, /20/],
  [{ metadata: { text: "x".repeat(300_000) } }, /256 KiB/],
  [{ delay: "2035-01-01 10:00" }, /not a duration/],
  [{ ttl: 60 }, /with its unit/],
  [{ debounce: { key: "k", delay: "1s" }, idempotencyKey: "k" }, /Leave out/],
])("bad options are refused: %#", async (options, message) => {
  expect(
    (await app.request("POST", "/v1/tasks/script/trigger", { body: { payload, options } })).body.error.message,
  ).toMatch(message);
});
