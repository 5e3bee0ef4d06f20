// What an operator is told, checked against what happened.
import { describe, expect, test } from "vitest";
import { queues, runs, step, task, traces, wait } from "../../src/index.ts";
import { clock } from "../../src/platform/clock.ts";
import { mockTask } from "../../src/testing/index.ts";
import { bearer, request } from "../../src/testing/requests.ts";
import { World } from "../../src/testing/world.ts";

const call = (path, { as = "operator", scopes = {}, ...options } = {}) =>
  World.current.act(async () => (await request(World.current, await bearer(as, scopes), path, options)).json());

async function bulk(app, action, filter) {
  await app.advance("2s");
  const { id } = await runs.bulk(action, filter);
  await app.advance("2s");
  return (await runs.retrieve(id)).output;
}

describe("a bulk action", () => {
  function family() {
    const ran = [];
    const note = (name) => step("note", () => void ran.push(name));
    const leaf = task({ id: "leaf", run: () => note("leaf") });
    const middle = task({ id: "middle", run: () => leaf.triggerAndWait() });
    const root = task({ id: "root", run: () => note("root").then(() => middle.triggerAndWait()) });
    return { ran, leaf, app: mockTask(root, { tasks: [middle, leaf] }) };
  }

  test("replays a subtask once, when a run above it is replayed too", async () => {
    const { ran, leaf, app } = family();
    const root = await app.trigger(undefined, { tags: "acme" });
    const [first] = await app.runs(leaf);
    ran.length = 0;
    expect(await bulk(app, "replay", { tag: "acme" })).toMatchObject({ matched: 3, applied: 1, skipped: 2 });
    expect(ran.splice(0)).toEqual(["root", "leaf"]);
    expect(await bulk(app, "replay", { ids: [first.id, root.id] })).toMatchObject({ applied: 1, skipped: 1 });
    expect(ran.splice(0)).toEqual(["root", "leaf"]);
    expect(await bulk(app, "replay", { task: "leaf" })).toMatchObject({ applied: 3, skipped: 0 });
    expect(ran).toEqual(["leaf", "leaf", "leaf"]);
  });

  test.each(["from the top", "from the bottom"])("retries a subtask once along with its parents, %s", async (order) => {
    let tries = 0;
    const fail = () => Promise.reject(new Error(`Try ${++tries}`));
    const leaf = task({ id: "leaf", retry: { maxAttempts: 1 }, run: () => step("fail", fail) });
    const middle = task({ id: "middle", run: () => leaf.triggerAndWait().unwrap() });
    const app = mockTask(task({ id: "root", run: () => middle.triggerAndWait().unwrap() }), { tasks: [middle, leaf] });
    const root = await app.trigger();
    const ids = [root, ...(await app.runs(middle)), ...(await app.runs(leaf))].map(({ id }) => id);
    if (order === "from the bottom") ids.reverse();
    expect(await bulk(app, "retry", { ids })).toMatchObject({ matched: 3, applied: 3, refused: 0 });
    expect(tries).toBe(2);

    // As if each were on a page of its own, so that one has failed again before the next is reached.
    for (const id of ids) await runs.retry(id, { idempotencyKey: "later" }).then(() => app.settle());
    expect((await root.retrieve()).error.message).toContain("Try 3");
    expect(tries).toBe(3);
  });

  test("counts the runs that it canceled, subtasks included, and not those that had ended", async () => {
    const child = task({ id: "child", run: () => wait.for("1d") });
    const app = mockTask(task({ id: "job", run: (waits) => waits && child.triggerAndWait() }), { tasks: [child] });
    const start = (waits) => app.trigger(waits, { tags: "acme" });
    await start(false);
    await start(true);
    await runs.cancel((await start(true)).id);
    expect(await bulk(app, "cancel", { tag: "acme" })).toMatchObject({ matched: 5, applied: 2, skipped: 3 });
    expect((await runs.list({ status: "CANCELED" })).data).toHaveLength(4);
  });
});

test('a run that began on this version is refused "5M", also on a replay', async () => {
  const run = () => wait.for("1m").then(() => wait.for("5M"));
  await expect((await mockTask(task({ id: "job", run })).trigger()).result()).rejects.toThrow("reads as months");
});

const slow = (ms) => new Promise((resolve) => clock.after(ms, resolve));

test("the runs that a query counts as failed can be listed, with those that timed out", async () => {
  const app = mockTask(task({ id: "job", maxDuration: "5s", run: (ms) => step("work", () => slow(ms)) }));
  await app.trigger(10);
  const late = await app.trigger(60_000);
  await app.advance("10s");
  expect((await traces.query({ from: "runs", select: "sum(failed)" })).data).toEqual([{ "sum(failed)": 1 }]);
  expect((await runs.list({ failed: "true" })).data).toMatchObject([{ id: late.id, status: "TIMED_OUT" }]);
});

test.each(["object", "consumer"])("in its %s, a slow step is in the trace while it runs", async (runOn) => {
  const run = async () => [await step("quick", () => slow(100)), await step("long", () => slow(9000))];
  const app = mockTask(task({ id: "job", runOn, run }));
  const { id } = await app.trigger();
  const steps = async () => (await runs.trace(id)).data.slice(1).map(({ name, status }) => `${name} ${status}`);
  await app.advance("900ms");
  expect(await steps()).toEqual(["quick ok"]);
  await app.advance("2s");
  expect(await steps()).toEqual(["quick ok", "long running"]);
  await app.advance("10s");
  expect(await steps()).toEqual(["quick ok", "long ok"]);
});

test("runs behind a paused queue that tasks share are all queued, and none is running", async () => {
  const queue = queues.define({ name: "api", concurrency: { total: 10 } });
  const plain = task({ id: "plain", queue, run() {} });
  const app = mockTask(task({ id: "own", queue, concurrency: { total: 2 }, run() {} }), { tasks: [plain] });
  await queues.pause("api");
  for (let count = 0; count < 5; count++) await app.trigger(undefined, { concurrencyKey: "a" });
  await plain.trigger();
  await app.advance("2s");
  expect((await runs.list({ status: "QUEUED" })).data).toHaveLength(6);
  expect(await queues.list()).toMatchObject([
    { name: "api", paused: true, pausedBy: [], running: 0, queued: 6 },
    { name: "own", paused: false, pausedBy: ["api"], running: 0, queued: 5, keys: [{ running: 0, queued: 5 }] },
  ]);
  expect(await queues.override("own", {})).toMatchObject({ overridden: false });
  await queues.resume("api");
  await app.advance("5s");
  expect(await queues.list()).toMatchObject(Array(2).fill({ pausedBy: [], running: 0, queued: 0 }));
});

test("a short id finds its run for the team, and the audit log has the whole one", async () => {
  const app = mockTask(task({ id: "job", run: () => wait.for("1d") }));
  await app.trigger();
  const { id } = await app.trigger();
  const short = id.slice(0, 12);
  await app.advance("2s");
  expect(await call(`/v1/runs/%20${short.toUpperCase()}`)).toMatchObject({ id });
  expect((await call(`/v1/runs?id=${short.slice(4)}`)).data).toMatchObject([{ id }]);
  expect(await call(`/v1/runs/${short}/cancel`, { body: {} })).toMatchObject({ id, status: "CANCELED" });
  expect((await call("/v1/audit")).data).toMatchObject([{ action: "run.cancel", target: id }]);
  await expect(call("/v1/runs/run_00000000")).rejects.toMatchObject({ code: "run_not_found" });
  const visitor = { as: { subject: "ana" }, scopes: { read: { runs: [id] } } };
  await expect(call(`/v1/runs/${short}`, visitor)).rejects.toMatchObject({ code: "forbidden" });
});

test("a query reads dates, cuts days and gives times in its time zone, across a change of the clocks", async () => {
  // 23:30 on 31 October in Los Angeles. The next day has 25 hours.
  const app = mockTask(task({ id: "job", run() {} }), { now: new Date("2026-11-01T06:30:00Z") });
  for (const gap of ["2h", "1h", "22h", "1h", "3d"]) {
    await app.trigger();
    await app.advance(gap);
  }
  const ask = async (query) =>
    (await traces.query({ from: "runs", timezone: " america/los_angeles", ...query })).data.map(Object.values);
  expect(await ask({ bucket: "1d", since: "30d" })).toEqual([
    ["2026-10-31T00:00:00.000-07:00", 1],
    ["2026-11-01T00:00:00.000-07:00", 3],
    ["2026-11-02T00:00:00.000-08:00", 1],
  ]);
  expect(await ask({ bucket: "1h", since: "2026-11-01", until: "2026-11-01 12:00" })).toEqual([
    ["2026-11-01T01:00:00.000-07:00", 1],
    ["2026-11-01T01:00:00.000-08:00", 1],
  ]);
  // A filter on a time is not cut short by the default of 24 hours.
  expect(await ask({ where: { createdAt: { gte: "2026-11-01" } } })).toEqual([[4]]);
  expect(await ask({ since: "2026-11-01T00:00Z" })).toEqual([[5]]);
  await expect(ask({ timezone: "Pacific" })).rejects.toThrow('no time zone "Pacific"');
});
