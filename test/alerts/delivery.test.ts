import { expect, test } from "vitest";
import { sharedApp } from "../harness/app.ts";
import { gate, httpError } from "../harness/world.ts";
import { alerting, HOUR, HUB, incident, MINUTE, verify } from "./alerting.ts";

const app = sharedApp();
const { endpoint, destination, feed, handOut, report, advance, now } = alerting(app);
const approval = () => incident({ type: "approval.pending", name: "refund", message: null, fingerprint: null });
const many = (length, fields) => Array.from({ length }, () => incident(fields));
const header =
  (name) =>
  ({ headers }) =>
    headers[name];
const minutesToNext = async (hook) => (Date.parse((await hook.delivery()).nextAttemptAt) - now()) / MINUTE;
const rowsIn = async (table) => (await app.probe(HUB, "sql", `SELECT count(*) AS n FROM ${table}`))[0].n;

test("an incident arrives by itself, signed, once however often it is reported, and then all is idle", async () => {
  const hook = await destination();
  const failure = incident();
  await feed(failure, failure);
  await hook.received(1);
  const at = new Date(failure.at).toISOString();
  expect(verify(hook.secret, hook.requests[0])).toEqual({
    type: "run.failed",
    timestamp: at,
    data: {
      ...{ destinationId: hook.id, summary: "A run of task sync failed", counts: { "run.failed": 1 }, until: at },
      incidents: [{ ...failure, at, novelty: null, url: null, path: `/v1/runs/${failure.runId}` }],
    },
  });

  await report(failure);
  expect(await hook.delivery()).toMatchObject({ waiting: 0, nextAttemptAt: null, lastSuccessAt: expect.any(String) });
  for (const address of [HUB, hook.address]) {
    await expect.poll(() => app.probe(address, "inspect")).toMatchObject({ alarmInMs: null, awake: 0, timers: 0 });
  }
});

test("ids are remembered for a day, and 100,000 at most", async () => {
  await destination();
  await advance(24 * HOUR);
  await feed(...many(3));
  expect(await rowsIn("seen")).toBe(3);
  await app.probe(HUB, "sql", "UPDATE seen SET position = position + 99998 WHERE position = 3");
  await feed(incident());
  expect(await rowsIn("seen")).toBe(2);
});

test("a sender that is given the same message twice counts it once", async () => {
  const hook = await destination({ otherwise: httpError(500) });
  await report(incident());
  const digests = { failures: { counts: { "run.failed": 1 }, examples: [incident()], firstAt: 0, lastAt: 0 } };
  const [{ number }] = await app.probe(HUB, "sql", "SELECT CAST(CAST(body AS TEXT) AS INTEGER) AS number FROM records");
  await app.probe(hook.address, "call", "take", [[{ type: "incidents", digests, number }]]);
  expect((await hook.delivery()).waiting).toBe(1);
});

test("a failure and the news that its error is new are one alarm, in either order", async () => {
  const hook = await destination();
  const failure = incident();
  await report({ ...failure, id: `${failure.id}/new`, type: "error.new" }, failure);
  await hook.received(1);
  const again = incident();
  await report(again);
  await report({ ...again, id: `${again.id}/back`, type: "error.returned" });
  await advance(MINUTE, hook.address);
  expect(await hook.received(2)).toMatchObject([
    {
      type: "run.failed",
      data: { summary: "A run of task sync failed with a new error", incidents: [{ novelty: "new" }] },
    },
    {
      type: "run.failed",
      data: { counts: { "run.failed": 1, "error.returned": 1 }, incidents: [{ novelty: "returned" }] },
    },
  ]);
});

test("a muted error produces nothing until it is unmuted", async () => {
  const hook = await destination();
  await app.probe(HUB, "call", "mute", ["noisy", true]);
  await report(incident({ fingerprint: "noisy" }), incident({ fingerprint: "noisy", type: "error.returned" }));
  await app.probe(HUB, "call", "mute", ["noisy", false]);
  await report(incident({ fingerprint: "noisy", name: "Heard" }));
  expect(await hook.received(1)).toMatchObject([
    { data: { counts: { "run.failed": 1 }, incidents: [{ name: "Heard" }] } },
  ]);
  expect((await hook.delivery()).waiting).toBe(0);
});

test("1,000 failures in 20 minutes are four messages that count them all, and bury nothing", async () => {
  const hook = await destination();
  const quiet = async () => {
    await app.probe(hook.address, "ring");
    await expect.poll(async () => (await app.probe(hook.address, "inspect")).awake).toBe(0);
  };
  await report(incident());
  await hook.received(1);
  for (let batch = 0; batch < 37; batch++) {
    await report(...many(26), incident(batch === 30 ? { fingerprint: "rare", name: "RangeError" } : {}));
    await advance(28_000);
    await quiet();
  }
  await hook.received(3);

  await report(approval(), incident({ type: "tool.outcome_unknown", name: "wire" }));
  expect((await hook.received(5)).slice(3).map(({ type }) => type)).toEqual([
    "tool.outcome_unknown",
    "approval.pending",
  ]);

  await advance(15 * MINUTE, hook.address);
  const failures = (await hook.received(6)).filter(({ data }) => data.counts["run.failed"]);
  expect(failures.map(({ type }) => type)).toEqual(["run.failed", "digest", "digest", "digest"]);
  expect(failures.reduce((sum, { data }) => sum + data.counts["run.failed"], 0)).toBe(1000);
  expect(failures[3].data.incidents.map(({ name }) => name)).toEqual([
    "TypeError",
    "RangeError",
    ...Array(8).fill("TypeError"),
  ]);

  await advance(2 * HOUR);
  await report(incident());
  await hook.received(7);
  await report(incident());
  expect(await minutesToNext(hook)).toBeLessThanOrEqual(1); // the storm is over, so the pauses start again
});

test("the hub does not let more than 1,000 incidents wait", async () => {
  const hook = await destination();
  await app.probe(HUB, "delayAlarm");
  await app.post("/test/freeze", { frozen: true });
  await feed(...many(1200));
  await app.probe(HUB, "ring");
  await app.post("/test/freeze", { frozen: false });
  expect((await hook.received(1))[0].data).toMatchObject({
    summary: "1,000 failed runs",
    counts: { "run.failed": 1000 },
  });
});

test("a retry has the same id and body and a fresh signature, and what came meanwhile follows it", async () => {
  const hook = await destination({ answers: [httpError(503, "", { "retry-after": "600" })] });
  await report(incident());
  await hook.received(1);
  await report(...many(3), approval());
  expect(await hook.delivery()).toMatchObject({ waiting: 5, lastError: { message: expect.stringContaining("503") } });
  await advance(8 * MINUTE, hook.address);
  await hook.received(1);

  await advance(2 * MINUTE, hook.address);
  await expect.poll(async () => (await hook.delivery()).waiting).toBe(0);
  const [first, urgent, retry, rest] = hook.requests;
  expect([retry.raw, retry.headers["webhook-id"]]).toEqual([first.raw, first.headers["webhook-id"]]);
  expect(retry.headers["webhook-timestamp"] - first.headers["webhook-timestamp"]).toBeGreaterThanOrEqual(600);
  expect(new Set(hook.requests.map(header("webhook-id"))).size).toBe(3);
  expect([urgent, retry, rest].map((request) => verify(hook.secret, request).data.counts)).toEqual([
    { "approval.pending": 1 },
    { "run.failed": 1 },
    { "run.failed": 3 },
  ]);
});

test("a destination that Cloudflare reports as down is retried, and its other messages wait", async () => {
  const hook = await destination({ answers: [httpError(521), httpError(530)] });
  await report(incident());
  await hook.received(1);
  await advance(5000, hook.address);
  await hook.received(2);
  await report(approval());
  await hook.received(2);
  await advance(MINUTE, hook.address);
  await expect.poll(() => hook.delivery()).toMatchObject({ waiting: 0, dropped: 0 });
  expect(hook.requests).toHaveLength(4);
});

test("retries slow to one an hour and end after three days, with storage that does not grow", async () => {
  const hook = await destination({ otherwise: httpError(500) });
  const stored = async () => (await app.probe(hook.address, "sql", "SELECT sum(length(body)) AS n FROM records"))[0].n;
  await app.probe(hook.address, "delayAlarm");
  await report(incident());
  const sizes = [];
  for (const [index, minutes] of [5 / 60, 0.5, 2, 10, 30, 60, 60].entries()) {
    await app.probe(hook.address, "ring");
    await app.probe(hook.address, "delayAlarm");
    await hook.received(index + 1);
    const { nextAttemptAt, lastError } = await hook.delivery();
    const waited = (Date.parse(nextAttemptAt) - Date.parse(lastError.at)) / MINUTE;
    expect(waited / minutes).toSatisfy((share) => share > 0.79 && share < 1.01);
    await report(...many(50));
    sizes.push(await stored());
    await advance(HOUR);
  }
  expect(Math.max(...sizes) - sizes[0]).toBeLessThan(20);

  hook.answers.push(httpError(500), {});
  await advance(66 * HOUR, hook.address);
  expect((await hook.received(9))[8].data.counts).toEqual({ "run.failed": 350 });
  expect(await hook.delivery()).toMatchObject({ waiting: 0, dropped: 1, nextAttemptAt: null });
});

test("a redirect is not followed, and a new URL is tried at once", async () => {
  const moved = endpoint();
  const hook = await destination({ otherwise: httpError(307, "", { location: moved.url, "retry-after": "3600" }) });
  await report(incident());
  await hook.received(1);
  expect((await hook.delivery()).lastError.message).toMatch(/307\. Redirects are not followed/);
  expect(moved.requests).toEqual([]);

  await hook.change({ url: moved.url });
  await expect.poll(() => moved.requests.map(header("webhook-id"))).toEqual(hook.requests.map(header("webhook-id")));
});

test("410 disables a destination, which holds its alerts until it is enabled", async () => {
  const hook = await destination({ answers: [httpError(410)] });
  await report(incident());
  await expect
    .poll(() => app.get(hook.path))
    .toMatchObject({
      state: "disabled",
      delivery: { waiting: 1, dropped: 0, lastError: { message: expect.stringMatching(/410.*disabled/) } },
    });
  await report(incident({ name: "Later" }));
  await hook.change({ enabled: true });
  const [refused, again, later] = await hook.received(3);
  expect(again).toEqual(refused);
  expect(later.data.incidents).toMatchObject([{ name: "Later" }]);
  expect((await app.get(hook.path)).state).toBe("active");
});

test("a pause of a month holds every alert's count and ten examples, and is no failure", async () => {
  const hook = await destination({ enabled: false });
  await report(...many(25), approval());
  await advance(30 * 24 * HOUR, hook.address);
  const held = { waiting: 26, dropped: 0, nextAttemptAt: null, lastError: null };
  expect(await app.get(hook.path)).toMatchObject({ state: "paused", delivery: held });
  expect((await app.probe(hook.address, "inspect")).alarmInMs).toBe(null);
  expect(hook.requests).toEqual([]);

  expect((await hook.change({ enabled: true })).state).toBe("active");
  expect((await hook.received(2)).map(({ data }) => [data.counts, data.incidents.length])).toEqual([
    [{ "approval.pending": 1 }, 1],
    [{ "run.failed": 25 }, 10],
  ]);
});

test("time spent paused does not count towards giving up, and a new address is not failing", async () => {
  const hook = await destination({ otherwise: httpError(500) });
  await report(incident());
  await hook.received(1);
  expect((await app.get(hook.path)).state).toBe("failing");
  await hook.change({ enabled: false });
  await handOut();
  const tries = hook.requests.length;
  await advance(7 * 24 * HOUR, hook.address);
  await hook.change({ enabled: true });
  await hook.received(tries + 1);
  expect(await app.get(hook.path)).toMatchObject({ state: "failing", delivery: { waiting: 1, dropped: 0 } });
  expect((await hook.change({ url: endpoint().url })).state).toBe("active");
});

test("deleting a destination in mid-attempt leaves nothing behind", async () => {
  const held = gate();
  const hook = await destination({ answers: [{ ...held, status: 500 }] });
  const tables = () => app.probe(hook.address, "sql", "SELECT name FROM sqlite_master WHERE name = 'records'");
  await report(incident());
  await held.reached;
  await app.request("DELETE", hook.path);
  await expect.poll(tables).toEqual([]);
  held.open();
  await hook.received(1);
  expect([await tables(), (await app.probe(hook.address, "inspect")).alarmInMs]).toEqual([[], null]);
});

test("a crash loses neither a message in flight nor an incident that the hub has only just taken", async () => {
  const held = gate();
  const hook = await destination({ answers: [held] });
  const failure = incident();
  await report(failure);
  await held.reached;
  await app.post("/test/freeze", { frozen: true });
  await feed(approval());
  await app.crash();

  await expect.poll(() => hook.requests.length).toBe(3); // with no request to wake anything
  const [first, ...later] = hook.requests;
  expect(later.map(({ body }) => body.type).sort()).toEqual(["approval.pending", "run.failed"]);
  expect(later.find(({ raw }) => raw === first.raw).headers["webhook-id"]).toBe(first.headers["webhook-id"]);
  await report(failure);
  await expect.poll(hook.delivery).toMatchObject({ waiting: 0 });
  expect(hook.requests).toHaveLength(3);
});

test("100 destinations get their alert while 20 others hang, and those time out and are retried", async () => {
  const held = gate();
  const hanging = await Promise.all(Array.from({ length: 20 }, () => destination({ answers: [held] })));
  const healthy = await Promise.all(Array.from({ length: 100 }, () => destination({ tags: ["late"] })));
  await report(incident());
  await expect.poll(() => hanging.every(({ requests }) => requests.length > 0)).toBe(true);

  await feed(incident({ tags: ["late"] }));
  await handOut();
  await expect.poll(() => healthy.filter(({ requests }) => requests.length === 1).length).toBe(100);
  for (const { secret, requests } of healthy) expect(verify(secret, requests[0]).type).toBe("run.failed");
  expect(new Set(healthy.map(({ secret }) => secret)).size).toBe(100);
  const stuck = await Promise.all(hanging.map((hook) => hook.delivery()));
  expect(stuck).toMatchObject(Array(20).fill({ waiting: 2, lastError: null }));

  await app.post("/test/expire", { ms: 15_000 });
  for (const hook of hanging)
    await expect.poll(async () => (await hook.delivery()).lastError?.message).toMatch(/did not answer within 15 s/);
  await advance(5000, ...hanging.map(({ address }) => address));
  for (const hook of hanging) await expect.poll(async () => (await hook.delivery()).lastSuccessAt).not.toBeNull();
});
