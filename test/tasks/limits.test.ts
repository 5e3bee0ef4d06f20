import { expect, test } from "vitest";
import { sharedApp } from "../harness/app.ts";
import { gate } from "../harness/world.ts";

const app = sharedApp();
const HOUR = 3_600_000;
const queue = (name) => app.get(`/v1/queues/${name}`);
const counts = (name, expected) => expect.poll(() => queue(name)).toMatchObject(expected);

/** Queues runs behind a paused limit, in order, and gives the order in which they then executed. */
async function orderOf(task, runs) {
  const scope = crypto.randomUUID();
  await app.post(`/v1/queues/${task}/pause`);
  const items = runs.map(([name, options]) => ({ payload: { scope, actions: [["step", name]] }, options }));
  await app.post(`/v1/tasks/${task}/batch`, { items });
  await counts(task, { paused: true, running: 0, queued: runs.length });
  await app.call("queues.resume", task);
  await counts(task, { running: 0, queued: 0 });
  return app.world.effects(scope).map(({ name }) => name);
}

/** A run that holds its slot until its gate is opened. */
async function holder(task, options) {
  const busy = gate();
  return { ...(await app.script([["step", "busy"]], { task, options, plans: { busy: [busy] } })), ...busy };
}

test("runs go by priority, and then in order of arrival", async () => {
  const runs = [["a"], ["b", { priority: -1 }], ["c"], ["d", { priority: 5 }], ["e"], ["f", { priority: 5 }]];
  expect(await orderOf("single", runs)).toEqual(["d", "f", "a", "c", "e", "b"]);
});

test("keys take turns, so one tenant cannot starve the rest", async () => {
  const tenant = (key, count) => Array(count).fill([key, { concurrencyKey: key }]);
  const order = await orderOf("single", [...tenant("big", 8), ...tenant("small", 2), ...tenant("tiny", 1)]);
  expect([order.slice(0, 3).sort(), order.slice(5)]).toEqual([["big", "small", "tiny"], Array(6).fill("big")]);
});

test("total and perKey both hold, and can be overridden at run time", async () => {
  const runs = [];
  for (const concurrencyKey of ["a", "a", "b", "c", "d"]) runs.push(await holder("tenants", { concurrencyKey }));
  await counts("tenants", { running: 3, queued: 2, concurrency: { total: 3, perKey: 1 } });
  expect((await queue("tenants")).keys).toContainEqual({ key: "a", running: 1, queued: 1 });
  expect((await runs[1].read()).status).toBe("QUEUED");

  await app.request("PUT", "/v1/queues/tenants/override", { body: { concurrency: { total: 10 } } });
  await counts("tenants", { running: 4, queued: 1, overridden: true });
  await app.call("queues.override", "tenants", { concurrency: { total: 10, perKey: 2 } });
  await Promise.all(runs.map(({ reached }) => reached));
  expect((await app.request("DELETE", "/v1/queues/tenants/override")).body).toMatchObject({
    overridden: false,
    running: 5,
  });
  expect(await app.call("queues.override", "tenants")).toMatchObject({ code: "invalid_request" });
  for (const run of runs) run.open();
  await counts("tenants", { running: 0, queued: 0, keys: [], overridden: false });
});

test("a named limit is shared between tasks", async () => {
  const left = await holder("left");
  await left.reached;
  const right = await holder("right");
  await counts("shared", { running: 1, queued: 1 });
  expect(right.effects()).toEqual([]);
  left.open();
  await right.reached;
  right.open();
  await counts("right", { running: 0 });
  expect((await app.get("/v1/queues")).data.map(({ name }) => name)).toContain("shared");
});

test("a queue that a task lists twice counts once", async () => {
  expect(await (await app.script([], { task: "twice" })).finished()).toMatchObject({ status: "COMPLETED" });
});

test("a task's own backlog holds no slot of a limit that it shares", async () => {
  await app.post("/v1/queues/upper/pause");
  const held = await app.script([], { task: "upper" });
  await counts("upper", { queued: 1 });
  await (await app.script([], { task: "left" })).until("COMPLETED");
  await app.post("/v1/queues/upper/resume");
  await held.until("COMPLETED");
});

test("a rate limit counts starts in any period, and not resumptions", async () => {
  const scope = crypto.randomUUID();
  for (const name of ["a", "b", "c", "d", "e"])
    await app.script(
      [
        ["wait", "10ms"],
        ["step", name],
      ],
      { task: "rated", scope },
    );
  for (const done of [2, 4, 5]) {
    await expect.poll(() => app.world.effects(scope)).toHaveLength(done);
    await counts("rated", { running: 0, queued: 5 - done });
    await app.advance(HOUR / 2, "gate:limit/rated");
    expect((await queue("rated")).queued).toBe(5 - done);
    await app.advance(HOUR / 2, "gate:limit/rated");
  }
});

test("a waiting run gives its slot up, and gets it back ahead of new runs", async () => {
  const scope = crypto.randomUUID();
  const sleeper = await app.script(
    [
      ["wait", "1h"],
      ["step", "resumed"],
    ],
    { task: "single", scope },
  );
  await sleeper.until("WAITING");
  const busy = await holder("single");
  await busy.reached;
  await app.script([["step", "new"]], { task: "single", scope, options: { priority: 99 } });
  await app.advance(HOUR, sleeper.address);
  await counts("single", { running: 1, queued: 2 });
  busy.open();
  await expect.poll(sleeper.names).toEqual(["resumed", "new"]);
});

test("at a limit of 1, a parent can await a child of the same task", async () => {
  const run = await app.script([["await", [["step", "child"]], "single"]], { task: "single" });
  expect((await run.finished()).output).toMatchObject([{ ok: true }]);
});

test("a slot is freed however its run ends or goes", async () => {
  for (const end of [(run) => app.post(`${run.path}/cancel`), (run) => app.request("DELETE", run.path)]) {
    const [running, waiting] = [await holder("single"), await holder("single")];
    await counts("single", { running: 1, queued: 1 });
    await end(waiting);
    await end(running);
    await counts("single", { running: 0, queued: 0 });
  }
  await (await app.script([["refuse", "No."]], { task: "single" })).until("FAILED");
  await counts("single", { running: 0, queued: 0 });
});

test.each(["grants", "frees"])(
  "at a limit of 1, the message that %s a slot is lost: it recovers with no operator",
  async (lost) => {
    const GATE = "gate:limit/single";
    await counts("single", { running: 0, queued: 0 });
    await app.post("/v1/queues/single/pause");
    const first = await app.script([], { task: "single" });
    await counts("single", { queued: 1 });
    const [{ ticket }] = await app.probe(GATE, "sql", "SELECT ticket FROM tickets");
    if (lost === "frees") {
      await app.post("/v1/queues/single/resume");
      await first.until("COMPLETED");
      await counts("single", { running: 0 });
    }
    // What the gate would hold if that message had vanished: a slot granted to the first run, and nothing on its way.
    await app.probe(GATE, "sql", "INSERT OR REPLACE INTO tickets VALUES (?, ?, '', 0, 0, 1)", first.id, ticket);
    await app.probe(GATE, "sql", "INSERT OR REPLACE INTO lines VALUES ('', 0, 1, 0, NULL)");
    await app.probe(GATE, "reset");
    await app.post("/v1/queues/single/resume");

    const second = await app.script([], { task: "single" });
    await Promise.all([first.until("COMPLETED"), second.until("COMPLETED")]);
    await counts("single", { running: 0, queued: 0 });
  },
);

test("a task with no limits has no queue, and says so", async () => {
  const { status, body } = await app.request("POST", "/v1/queues/script/pause");
  expect([status, body.error.message]).toEqual([404, expect.stringMatching(/only if it sets concurrency.*single/)]);
});
