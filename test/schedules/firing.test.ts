import { afterEach, expect, test } from "vitest";
import { TestApp } from "../harness/app.ts";

const HOUR = 3_600_000;
const SCHEDULER = "scheduler:scheduler";
let app;
afterEach(() => app.stop());

/** Starts an app with these schedules, its clock set to a Monday morning in the future. */
async function start(SCHEDULES) {
  app = await new TestApp().start({ bindings: { SCHEDULES } });
  await app.advance(Date.parse("2040-01-02T07:10:00Z") - Date.now());
}

const cronTrigger = () => app.request("GET", "/cdn-cgi/local/scheduled");
const firings = (task) => app.world.effects("schedules", task).map(({ payload }) => payload);
const rows = () => app.probe(SCHEDULER, "sql", "SELECT task, cron FROM schedules");

test("the cron trigger fires a schedule in its time zone, once however often it ticks, by way of the queue", async () => {
  await start({ digest: { pattern: "0 9 * * 1-5", timezone: "Europe/Paris" } });
  await cronTrigger();
  await app.advance(HOUR);
  await Promise.all(Array.from({ length: 50 }, cronTrigger));
  await expect.poll(() => firings("digest")).toHaveLength(1);
  await app.advance(24 * HOUR);
  await cronTrigger();

  const scheduleId = expect.stringMatching(/^sched_/);
  await expect
    .poll(() => firings("digest"))
    .toEqual([
      { timestamp: "2040-01-02T08:00:00.000Z", timezone: "Europe/Paris", scheduleId },
      {
        timestamp: "2040-01-03T08:00:00.000Z",
        lastTimestamp: "2040-01-02T08:00:00.000Z",
        timezone: "Europe/Paris",
        scheduleId,
      },
    ]);
  await expect
    .poll(async () => (await app.get("/v1/runs?task=digest")).data)
    .toMatchObject([{ scheduleId }, { scheduleId }]);
  expect((await app.post("/test/queue", {})).seen).toHaveLength(2);
});

test("with no cron trigger, a request arms the scheduler's own alarm, and restarts add no row and no firing", async () => {
  await start({ hourly: "0 * * * *" });
  for (let starts = 0; starts < 3; starts++) {
    await app.get("/v1/runs");
    await expect.poll(async () => Math.ceil((await app.probe(SCHEDULER, "inspect")).alarmInMs / 600_000)).toBe(5);
    await app.crash();
  }
  // Each reset makes the scheduler read the code's declarations afresh, as a new isolate does.
  for (let starts = 0; starts < 50; starts++) await app.probe(SCHEDULER, "reset").then(cronTrigger);
  await app.advance(HOUR, SCHEDULER);
  await expect.poll(() => firings("hourly")).toMatchObject([{ timestamp: "2040-01-02T08:00:00.000Z" }]);
  expect(await rows()).toHaveLength(1);
});

test("after three hours of nothing, each schedule makes one catch-up run", async () => {
  await start({ minutely: "* * * * *", hourly: "0 * * * *" });
  await app.post("/test/freeze", { frozen: true });
  await cronTrigger();
  await app.post("/test/freeze", { frozen: false });
  await app.advance(3 * HOUR);
  await cronTrigger();
  await expect
    .poll(() =>
      firings()
        .map(({ timestamp }) => timestamp)
        .sort(),
    )
    .toEqual(["2040-01-02T10:00:00.000Z", "2040-01-02T10:10:00.000Z"]);
});

test("declared schedules follow the deploy", async () => {
  await start({ kept: "0 12 * * *", removed: "0 8 * * *" });
  await cronTrigger();
  await app.crash({ SCHEDULES: { kept: "0 9 * * *" } });
  await cronTrigger();
  expect(await rows()).toEqual([{ task: "kept", cron: "0 9 * * *" }]);
  await app.advance(2 * HOUR, SCHEDULER);
  await expect.poll(() => firings()).toMatchObject([{ timestamp: "2040-01-02T09:00:00.000Z" }]);
});

test("a scheduled task can be triggered by hand", async () => {
  await start({ yearly: "0 0 1 1 *" });
  await app.post("/v1/tasks/yearly/trigger", {});
  await expect
    .poll(() => firings())
    .toMatchObject([{ timestamp: expect.stringMatching(/^2040-01-02T07:1/), timezone: "UTC" }]);
});
