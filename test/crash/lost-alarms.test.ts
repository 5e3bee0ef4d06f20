import { expect, test } from "vitest";
import { sharedApp } from "../harness/app.ts";
import { userMessage } from "../harness/stock-client.ts";
import { httpError } from "../harness/world.ts";

const HOUR = 3_600_000;
const app = sharedApp();

const listed = async () =>
  (await app.probe("traces:traces", "sql", "SELECT address FROM stint_wakes")).map(({ address }) => address);

/** Once the object is listed, takes its alarm and its memory. After `ms`, only the cron trigger can wake it. */
async function loseAlarmOf(address, ms = 5 * 60_000) {
  await expect.poll(listed, { timeout: 20_000 }).toContain(address);
  await app.probe(address, "delayAlarm");
  await app.probe(address, "loseAlarm");
  await app.crash();
  await app.probe(address, "loseAlarm");
  await app.advance(ms);
}

const cron = () => app.request("GET", "/cdn-cgi/local/scheduled");

test("steps, subtasks and turns that go well list nothing", async () => {
  const chat = await app.chat([["Hello."]]);
  await chat.send({ messages: [userMessage("Hi")] });
  const run = await app.script([
    ["step", "a"],
    ["await", [["step", "b"]]],
  ]);
  await run.until("COMPLETED");
  await expect.poll(async () => (await app.get("/v1/runs?status=COMPLETED")).data).toHaveLength(2);
  expect(await listed()).toEqual([]);
});

test("promise 4: a token times out", async () => {
  const run = await app.script([["token", { timeout: "1h" }]]);
  await run.until("WAITING");
  await loseAlarmOf(`gate:token/${run.effects("announce")[0].id}`, 2 * HOUR);
  expect((await run.read()).status).toBe("WAITING");
  await cron();
  expect((await run.finished()).output).toMatchObject([{ ok: false }]);
  expect(await listed()).toEqual([]);
});

test("promise 4: a queue lets the next run through", async () => {
  for (const _ of [1, 2]) await (await app.script([], { task: "rated" })).until("COMPLETED");
  const third = await app.script([], { task: "rated" });
  await expect.poll(listed).toHaveLength(1);
  await loseAlarmOf((await listed())[0], 2 * HOUR);
  expect((await third.read()).status).toBe("QUEUED");
  await cron();
  await third.until("COMPLETED");
});

test("promise 4: a run acts on a result that it has taken", async () => {
  const token = await app.call("wait.createToken");
  const run = await app.script([["forToken", token.id]]);
  await expect.poll(async () => (await app.get("/v1/runs?status=WAITING")).data).toMatchObject([{ id: run.id }]);
  await app.probe(run.address, "delayAlarm");
  await app.call("wait.completeToken", token.id, "paid");
  await loseAlarmOf(run.address);
  expect((await run.read()).status).toBe("WAITING");
  await cron();
  expect((await run.finished()).output).toEqual([{ ok: true, output: "paid" }]);
});

test("promise 4: an idle chat delivers an outbox message that had failed", async () => {
  const chat = await app.chat([["Hello."]], { agent: "hooked" });
  chat.plan("onTurnComplete", ...Array(3).fill(httpError(500)));
  await chat.send({ messages: [userMessage("Hi")] });
  await app.probe(chat.address, "delayAlarm");
  const tries = async () => await app.probe(chat.address, "sql", "SELECT lane, tries FROM outbox");
  await expect.poll(tries).toEqual([{ lane: "hooks", tries: 3 }]);
  await loseAlarmOf(chat.address);
  expect(chat.effects("onTurnComplete")).toHaveLength(3);
  await cron();
  await expect.poll(() => chat.effects("onTurnComplete")).toHaveLength(4);
});
