import { afterEach, beforeEach, expect, test } from "vitest";
import { TestApp } from "../harness/app.ts";

const HOUR = 3_600_000;
const SCHEDULER = "scheduler:scheduler";
const SCHEDULES = { sync: null, lengthy: null, declared: "0 0 1 1 *" };
let app;

beforeEach(async () => {
  app = await new TestApp().start({ bindings: { SCHEDULES } });
  await app.advance(Date.parse("2040-01-02T07:10:00Z") - Date.now());
});
afterEach(() => app.stop());

const create = (body) => app.post("/v1/schedules", { task: "sync", cron: "0 * * * *", ...body });
const change = async (id, body) => app.request("PATCH", `/v1/schedules/${id}`, { body });
const firings = () => app.world.effects("schedules").map(({ payload }) => payload);
const runsOf = async (task) => (await app.get(`/v1/runs?task=${task}`)).data;

test("each tenant's schedule is upserted by its key, listed, and fires with its externalId and options", async () => {
  const first = await create({ deduplicationKey: "acme", externalId: "old", cron: "0 0 * * *" });
  const settings = {
    deduplicationKey: "acme",
    externalId: "acme",
    timezone: "Asia/Kolkata ",
    options: { tags: "nightly" },
  };
  const acme = await app.call("schedules.create", { task: "sync", cron: " 0  13 * * * ", ...settings });
  expect(acme).toMatchObject({
    id: first.id,
    cron: "0 13 * * *",
    timezone: "Asia/Kolkata",
    nextRun: "2040-01-02T07:30:00.000Z",
  });
  await create({ externalId: "globex", cron: "0 0 1 1 *" });

  const page = await app.get("/v1/schedules?task=sync&limit=1");
  expect((await app.get(`/v1/schedules?task=sync&cursor=${page.nextCursor}`)).data).toHaveLength(1);
  expect((await app.get("/v1/schedules?externalId=acme")).data).toEqual([acme]);

  await app.advance(HOUR, SCHEDULER);
  await expect
    .poll(firings)
    .toEqual([{ timestamp: acme.nextRun, timezone: "Asia/Kolkata", scheduleId: acme.id, externalId: "acme" }]);
  await expect.poll(() => runsOf("sync")).toMatchObject([{ tags: ["nightly"], scheduleId: acme.id }]);
});

test("a schedule is paused, resumed with nothing made up, changed, run now and deleted", async () => {
  const { id } = await create();
  expect((await change(id, { active: false })).body).toMatchObject({ active: false, nextRun: null });
  await app.advance(3 * HOUR, SCHEDULER);
  expect((await change(id, { active: true })).body.nextRun).toBe("2040-01-02T11:00:00.000Z");
  expect((await change(id, { cron: "30 * * * *" })).body.nextRun).toBe("2040-01-02T10:30:00.000Z");

  await app.run((await app.call("schedules.runNow", id)).id).until("COMPLETED");
  expect([firings().length, (await app.get(`/v1/schedules/${id}`)).nextRun]).toEqual([1, "2040-01-02T10:30:00.000Z"]);
  await app.request("DELETE", `/v1/schedules/${id}`);
  expect((await app.request("GET", `/v1/schedules/${id}`)).status).toBe(404);
});

test('overlap: "skip" starts no run while the last has yet to end', async () => {
  const { id } = await create({ task: "lengthy", overlap: "skip" });
  await app.advance(HOUR, SCHEDULER);
  await expect.poll(() => runsOf("lengthy")).toMatchObject([{ status: "WAITING" }]);
  await app.advance(HOUR, SCHEDULER);
  expect((await app.get(`/v1/schedules/${id}`)).lastRun).toBe("2040-01-02T08:00:00.000Z");

  await app.advance(HOUR * 0.6, `run:${(await runsOf("lengthy"))[0].id}`);
  await expect
    .poll(() => app.probe(SCHEDULER, "sql", "SELECT 1 FROM schedules WHERE busy_with IS NOT NULL"))
    .toEqual([]);
  await app.advance(HOUR * 0.4, SCHEDULER);
  await expect.poll(() => firings().map(({ timestamp }) => timestamp.slice(11, 16))).toEqual(["08:00", "10:00"]);
});

test("jitter spreads schedules across its window, and an idempotency key holds across firings", async () => {
  for (let index = 0; index < 6; index++) await create({ cron: "0 8 * * *", jitter: "10h", options: { delay: "1d" } });
  await create({ task: "lengthy", options: { idempotencyKey: "only" } });
  await app.advance(HOUR, SCHEDULER);
  await expect.poll(() => runsOf("sync")).toHaveLength(6);
  const starts = await Promise.all(
    (await runsOf("sync")).map(async ({ id }) => Date.parse((await app.run(id).read()).delayedUntil)),
  );
  const hours = starts.map((time) => (time - Date.parse("2040-01-03T08:10:00Z")) / HOUR);
  expect([new Set(hours).size, hours.every((offset) => offset >= 0 && offset < 10.1)]).toEqual([6, true]);

  await app.advance(HOUR, SCHEDULER);
  await expect.poll(() => app.probe(SCHEDULER, "sql", "SELECT 1 FROM outbox")).toEqual([]);
  await expect.poll(() => runsOf("lengthy")).toHaveLength(1);
});

test("a deploy removes a task that has a schedule: it is listed as orphaned, piles up no runs, and can be deleted", async () => {
  const { id } = await create();
  await app.crash({ SCHEDULES: {} });
  for (let hours = 0; hours < 3; hours++) await app.advance(HOUR, SCHEDULER);
  expect((await app.get("/v1/schedules")).data).toMatchObject([{ id, orphaned: true, nextRun: null, lastRun: null }]);
  expect((await app.request("DELETE", `/v1/schedules/${id}`)).status).toBe(200);
});

test("what cannot work is refused, and a declared schedule can only be paused", async () => {
  const refusal = async (body) =>
    (await app.request("POST", "/v1/schedules", { body: { task: "sync", cron: "* * * * *", ...body } })).body.error
      .code;
  const bodies = [
    { cron: "0 0 31 2 *" },
    { timezone: "Mars/Olympus" },
    { task: "nope" },
    { task: "research" },
    { options: { ttl: "soon" } },
  ];
  expect(await Promise.all(bodies.map(refusal))).toEqual([
    "invalid_cron",
    "invalid_cron",
    "unknown_task",
    "invalid_request",
    "invalid_duration",
  ]);

  const [declared, ...others] = (await app.get("/v1/schedules")).data;
  expect([declared.declared, others, (await change(declared.id, { cron: "* * * * *" })).status]).toEqual([
    true,
    [],
    409,
  ]);
  await change(declared.id, { active: false });
  await app.crash();
  expect((await app.get(`/v1/schedules/${declared.id}`)).active).toBe(false);
});
