import { afterEach, beforeEach, expect, test } from "vitest";
import { SECRET, sharedApp } from "../harness/app.ts";
import { Runtime } from "../harness/runtime.ts";
import { TEST_WORKER } from "../harness/setup.ts";
import { gate } from "../harness/world.ts";

// As in production, the consumer has a process of its own: the objects' alarms ring whatever it is doing.
const app = sharedApp({ bindings: { QUEUE_MODE: "drop" } });
let consumer;
beforeEach(async () => {
  const bindings = { STINT_SECRET_KEY: SECRET, WORLD: app.world.url, OBJECTS_URL: app.url };
  consumer = await new Runtime({ script: TEST_WORKER, bindings }).start();
});
afterEach(() => consumer.stop());

const task = "script-in-consumer";
const start = (actions, plans) => app.script(actions, { plans, task });
const statusOf = async (run) => (await run.read()).status;

/** Gives the consumer one batch, and resolves when it is done or dead. */
function deliver(...runs) {
  const bodies = runs.map(({ id }) => ({ stint: "slice", runId: id, task, version: 1 }));
  return fetch(`${consumer.url}/test/deliver`, { method: "POST", body: JSON.stringify({ bodies }) }).catch(() => {});
}

async function inSlowStep() {
  const slow = gate();
  const run = await start([["step", "slow"]], { slow: [slow] });
  const delivery = deliver(run);
  await slow.reached;
  return { run, slow, delivery };
}

/** To the objects, this is code that never yields, for as long as their clock says. */
async function freeze(run) {
  process.kill(consumer.pid, "SIGSTOP");
  await run.read(); // a heartbeat that was on its way must arrive before the clock moves
}
const thaw = () => process.kill(consumer.pid, "SIGCONT");

test("a step that computes for longer than a lease completes once, and so do the runs that it blocks", async () => {
  const [go, slow] = [gate(), gate()];
  const neighbour = await start([["step", "slow"]], { slow: [slow] });
  const busy = await start([["compute", "crunch", 12_000]], { crunch: [go] });
  const delivery = deliver(busy, neighbour);
  await Promise.all([go.reached, slow.reached]);
  go.open();
  await busy.until(/COMPLETED|QUEUED/);
  slow.open();
  await delivery;

  expect([await statusOf(busy), await statusOf(neighbour)]).toEqual(["COMPLETED", "COMPLETED"]);
  expect([busy.names(), neighbour.names()]).toEqual([["crunch"], ["slow"]]);
});

test("a consumer may be silent for Cloudflare's highest CPU limit, while its run's object sleeps", async () => {
  const { run, slow, delivery } = await inSlowStep();
  await freeze(run);
  for (let minute = 0; minute < 5; minute++) {
    await app.runtime.evict("StintRun", run.id);
    await app.advance(60_000, run.address);
  }
  thaw();
  slow.open();
  await delivery;
  expect([await statusOf(run), run.names()]).toEqual(["COMPLETED", ["slow"]]);
});

test("a consumer that stays silent beyond that loses the run, although its socket never closed", async () => {
  const { run } = await inSlowStep();
  await freeze(run);
  await app.advance(60_000, run.address);
  expect(await statusOf(run)).toBe("EXECUTING");
  await app.advance(5 * 60_000, run.address);
  expect(await statusOf(run)).toBe("QUEUED");
});

test("promise 4: a consumer that dies while it computes loses the run within one lease", async () => {
  const { run } = await inSlowStep();
  await freeze(run);
  await app.advance(60_000, run.address);
  await consumer.restart();
  await expect.poll(() => app.probe(run.address, "sockets")).toBe(0);
  await app.advance(10_000, run.address);
  expect(await statusOf(run)).toBe("QUEUED");
  await deliver(run);
  expect([await statusOf(run), run.names()]).toEqual(["COMPLETED", ["slow", "slow"]]);
});

test("after its run's object has reset, a consumer connects again", async () => {
  const { run, slow, delivery } = await inSlowStep();
  await app.probe(run.address, "reset");
  await expect.poll(() => app.probe(run.address, "sockets")).toBe(1);
  await freeze(run);
  await app.advance(60_000, run.address);
  thaw();
  slow.open();
  await delivery;
  expect([await statusOf(run), run.names()]).toEqual(["COMPLETED", ["slow"]]);
  await expect.poll(() => app.probe(run.address, "sockets")).toBe(0);
});
