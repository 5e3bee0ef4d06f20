import { afterEach, expect, test } from "vitest";
import { sharedApp } from "../harness/app.ts";
import { gate } from "../harness/world.ts";

const app = sharedApp();
const queue = (change = {}) => app.post("/test/queue", change);
const deliver = (run) =>
  app.post("/test/deliver", { bodies: [{ stint: "slice", runId: run.id, task: "script-in-consumer", version: 1 }] });
afterEach(async () => {
  await queue({ mode: "deliver" });
  await app.post("/test/freeze", { frozen: false });
});

const pinned = (actions, plans) => app.script(actions, { plans, task: "script-in-consumer" });

/** A run whose consumer is held in the step "slow", with the step "next" to come. */
async function inSlowStep() {
  const slow = gate();
  const run = await pinned(
    [
      ["step", "slow"],
      ["step", "next"],
    ],
    { slow: [slow] },
  );
  await slow.reached;
  return { run, slow };
}

test("a subtask executes in the consumer, a slice at a time", async () => {
  await app.post("/test/freeze", { frozen: true }); // so that a slow machine cannot set off the takeover
  const parent = await app.trigger("script", {
    actions: [
      [
        "await",
        [
          ["step", "a"],
          ["await", []],
          ["step", "b"],
        ],
      ],
    ],
  });
  const [child] = (await parent.finished()).output;
  expect(await app.run(child.id).read()).toMatchObject({
    runOn: "consumer",
    output: ["a done", { ok: true }, "b done"],
  });
  const { seen } = await queue();
  expect([seen.filter((id) => id === child.id).length, seen.includes(parent.id)]).toEqual([2, false]);
});

test("a subtask is offered to the queue, and if nobody claims it, it and its own subtasks stay in their objects", async () => {
  await queue({ mode: "drop" });
  const parent = await app.trigger("script", { actions: [["await", [["await", [["step", "deep"]]]]]] });
  const [child] = (await parent.finished()).output;
  const [grandchild] = child.output;

  const { seen } = await queue();
  expect([seen.includes(child.id), seen.includes(grandchild.id)]).toEqual([true, false]);
  for (const { id } of [child, grandchild]) expect((await app.run(id).read()).runOn).toBe("object");
});

test("a run that is pinned to consumers sends a lost hint again", async () => {
  await queue({ mode: "drop" });
  const run = await pinned([["step", "only"]]);
  await expect.poll(async () => (await queue()).seen).toContain(run.id);
  expect((await run.read()).status).toBe("QUEUED");
  await queue({ mode: "deliver" });
  await app.advance(60_000, run.address);
  expect(await run.finished()).toMatchObject({ status: "COMPLETED", runOn: "consumer" });
});

test("during a slow step its hint arrives again and a sibling finishes: the step executes once", async () => {
  await queue({ mode: "double" });
  const slow = gate();
  const run = await pinned(
    [
      [
        "all",
        [
          ["step", "slow"],
          ["step", "sibling"],
          ["await", [], "object"],
        ],
      ],
    ],
    { slow: [slow] },
  );
  await slow.reached;
  await expect.poll(async () => (await run.spans()).filter(({ status }) => status === "ok")).toHaveLength(3);
  await deliver(run);
  slow.open();
  await run.until("COMPLETED");
  expect(run.names().sort()).toEqual(["sibling", "slow"]);
});

test("a consumer that has lost its lease cannot commit", async () => {
  const [stale, fresh] = [
    { ...gate(), result: "stale" },
    { ...gate(), result: "fresh" },
  ];
  await queue({ mode: "drop" });
  const run = await pinned([["step", "work"]], { work: [stale, fresh] });
  const first = deliver(run);
  await stale.reached;
  // Past the longest silence in one move, since any heartbeat between two moves would renew the lease.
  await expect
    .poll(() => app.advance(7 * 60_000, run.address).then(async () => (await run.read()).status))
    .toBe("QUEUED");
  const second = deliver(run);
  await fresh.reached;

  stale.open();
  await first;
  expect((await run.read()).status).toBe("EXECUTING");
  fresh.open();
  await second;
  expect((await run.finished()).output).toEqual(["fresh"]);
  const [one, two] = run.effects();
  expect([two.attempt, two.idempotencyKey]).toEqual([2, one.idempotencyKey]);
});

test("a reset of the run's object costs a consumer nothing", async () => {
  const { run, slow } = await inSlowStep();
  await app.probe(run.address, "reset");
  slow.open();
  await run.until("COMPLETED");
  expect(run.names()).toEqual(["slow", "next"]);
});

test("a slice that goes quiet with an older wait outstanding is handed to its object", async () => {
  const actions = [
    [
      "race",
      [
        ["wait", "1h"],
        ["step", "quick"],
      ],
    ],
    ["undurable", "outside"],
    ["step", "last"],
  ];
  const scope = crypto.randomUUID();
  const outside = gate();
  app.world.plan(scope, "outside", outside, outside);
  const parent = await app.trigger("script", { actions: [["trigger", actions]] }, scope);
  const child = app.run((await parent.finished()).output[0], scope);
  await child.until("WAITING");
  outside.open();
  expect(await child.finished()).toMatchObject({ status: "COMPLETED", runOn: "object" });
  expect([child.effects("quick").length, child.effects("last").length]).toEqual([1, 1]);
});

test("a slice that has used its time starts no more steps, and the next slice goes on", async () => {
  const { run, slow } = await inSlowStep();
  await app.post("/test/expire", { ms: 10_000 });
  slow.open();
  await run.until("COMPLETED");
  expect((await queue()).seen.filter((id) => id === run.id).length).toBeGreaterThanOrEqual(2);
  expect(run.names()).toEqual(["slow", "next"]);
});

test("a slice that has used its time still lets a timer beat a step that hangs", async () => {
  const hung = gate();
  const run = await pinned(
    [
      [
        "race",
        [
          ["step", "hung"],
          ["wait", "5s"],
        ],
      ],
    ],
    { hung: [hung] },
  );
  await hung.reached;
  await app.post("/test/expire", { ms: 10_000 });
  await run.until("COMPLETED");
});

test("a queue send fails part-way through a large fan-out: none is lost", async () => {
  await queue({ sendsLeft: 10 });
  const run = await app.script([["awaitBatch", Array(40).fill([[["step", "child"]]])]]);
  const [results] = (await run.finished()).output;
  expect([results.filter(({ ok }) => ok).length, run.effects().length, (await queue()).sendsLeft < 0]).toEqual([
    40,
    40,
    true,
  ]);
  await queue({ sendsLeft: 1e9 });
});

test("messages that are not Stint's are left alone", async () => {
  const bodies = [null, "text", { runId: "x" }, { stint: "slice", runId: "run_unknown", task: "echo", version: 1 }];
  expect((await app.request("POST", "/test/deliver", { body: { bodies } })).status).toBe(200);
  expect(await app.probe("run:run_unknown", "inspect")).toMatchObject({ rowsWritten: 0 });
});
