import { expect, test } from "vitest";
import { sharedApp } from "../harness/app.ts";
import { gate } from "../harness/world.ts";

// `app.crash()` SIGKILLs workerd and starts it again on the same state. Whatever was on the local queue is lost.
const app = sharedApp();

const start = (actions, plans, task) => app.script(actions, { plans, task });

test("promise 1: killed as soon as a trigger is acknowledged, the run still runs", async () => {
  const run = await start([["step", "only"]], { only: [gate()] });
  await app.crash();
  app.world.plan(run.scope, "only");
  expect((await run.finished()).output).toEqual(["only done"]);
});

test.each([
  ["object", 4000],
  ["consumer", 10_000],
])(
  "promises 2 and 4: killed in mid-step in its %s, a run resumes by itself, and repeats only that step",
  async (place, limit) => {
    const slow = gate();
    const run = await start(
      [
        ["step", "first"],
        ["step", "slow"],
        ["step", "last"],
      ],
      { slow: [slow] },
      `script-in-${place}`,
    );
    await slow.reached;
    await expect.poll(() => app.probe(run.address, "sql", "SELECT 1 FROM outbox")).toEqual([]);
    await expect.poll(async () => (await app.probe(run.address, "inspect")).alarmInMs).toBeLessThanOrEqual(limit);
    await app.crash();

    // Only the world is watched: nothing calls the Worker.
    await expect.poll(() => run.names()).toEqual(["first", "slow", "slow", "last"]);
    const [cutOff, again] = run.effects("slow");
    expect([again.attempt, again.idempotencyKey]).toEqual([2, cutOff.idempotencyKey]);
    await expect
      .poll(async () => (await run.spans()).map(({ status }) => status))
      .toEqual(["ok", "ok", "interrupted", "ok", "ok"]);
  },
);

test("killed during a sleep: it keeps its deadline, and the steps before it", async () => {
  const run = await start([
    ["step", "before"],
    ["wait", "2d"],
    ["step", "after"],
  ]);
  await run.until("WAITING");
  await app.advance(86_400_000);
  await app.crash();
  await app.probe(run.address, "ring");
  expect((await run.read()).status).toBe("WAITING");
  await app.advance(86_400_000, run.address);
  await run.until("COMPLETED");
  expect(run.names()).toEqual(["before", "after"]);
});

test("killed with a subtask on the queue: the hint is lost, and the subtask still runs once", async () => {
  await app.post("/test/queue", { mode: "drop" });
  await app.post("/test/freeze", { frozen: true }); // holds off the takeover until the kill
  const run = await start([
    ["await", [["step", "child"]]],
    ["step", "parent"],
  ]);
  await expect.poll(async () => (await app.post("/test/queue", {})).seen).toHaveLength(1);
  expect(run.names()).toEqual([]);
  await app.crash();
  await expect.poll(() => run.names()).toEqual(["child", "parent"]);
});

test("killed after 3 of 10 children were created: exactly 10 children, and the parent resumes", async () => {
  const pause = gate();
  const child = ["trigger", [["step", "child"]]];
  const run = await start([...Array(3).fill(child), ["step", "pause"], ...Array(7).fill(child)], { pause: [pause] });
  await pause.reached;
  await app.crash();

  const ids = (await run.finished()).output.filter((result) => result.startsWith("run_"));
  for (const id of ids) await app.run(id).until("COMPLETED");
  const keys = new Set(run.effects("child").map(({ idempotencyKey }) => idempotencyKey));
  expect([new Set(ids).size, keys.size]).toEqual([10, 10]);
});

test("promise 7: a run that keeps crashing ends as CRASHED, and its parent hears of it", async () => {
  const pauses = Array.from({ length: 7 }, gate);
  const parent = await start([["await", [["step", "poison"]], "object"]], { poison: pauses });
  await expect.poll(async () => (await parent.spans()).filter(({ kind }) => kind === "run")).toHaveLength(2);
  const child = app.run((await parent.spans()).findLast(({ kind }) => kind === "run").attributes.runId);
  for (const pause of pauses.slice(0, 6)) {
    await pause.reached;
    await app.probe(child.address, "reset");
    await app.probe(child.address, "ring");
  }
  expect(await child.finished()).toMatchObject({
    status: "CRASHED",
    error: { message: expect.stringContaining("smaller steps") },
  });
  expect((await parent.finished()).output).toMatchObject([{ ok: false }]);
  expect(parent.effects()).toHaveLength(6);
});

test("killed while a batch is going out behind a limit: every child runs, one at a time, and no slot leaks", async () => {
  const third = gate();
  const items = Array.from({ length: 10 }, (_, index) => [[["step", `child ${index}`]]]);
  const run = await start([["awaitBatch", items, "single"]], { "child 2": [third] });
  await third.reached;
  await app.crash();

  const [results] = (await run.finished()).output;
  expect(results.map(({ output }) => output[0])).toEqual(items.map(([[[, name]]]) => `${name} done`));
  expect(run.names().sort()).toEqual([...items.map(([[[, name]]]) => name), "child 2"].sort());
  await expect.poll(() => app.get("/v1/queues/single")).toMatchObject({ running: 0, queued: 0 });
});

test("promise 1: killed as soon as they are acknowledged, a completed token, an answer and a key all hold", async () => {
  const { id } = await app.post("/v1/waitpoints", {});
  const options = { idempotencyKey: "held" };
  const run = await app.script(
    [
      [
        "all",
        [
          ["forToken", id],
          ["approval", {}],
        ],
      ],
    ],
    { options },
  );
  const [approval] = (await run.until("WAITING")).pendingApprovals;
  await Promise.all([
    app.post(`/v1/waitpoints/${id}/complete`, { output: 1 }),
    app.post(`${run.path}/approvals/${approval.id}`, { approved: true }),
  ]);
  await app.crash();
  expect((await run.finished()).output).toMatchObject([[{ output: 1 }, { approved: true }]]);
  expect((await app.script([], { options })).id).toBe(run.id);
});
