import { expect, test } from "vitest";
import { alerting } from "../alerts/alerting.ts";
import { sharedApp } from "../harness/app.ts";
import { gate, httpError } from "../harness/world.ts";

const app = sharedApp();
const { destination, handOut } = alerting(app);
const once = { retry: { maxAttempts: 1 } };
const keys = (run, name) => run.effects(name).map(({ idempotencyKey }) => idempotencyKey);

test.each(["object", "consumer"])(
  "killed while it undoes in its %s, a run repeats only that handler",
  async (place) => {
    const slow = gate();
    const actions = [
      ["undoable", "reserve"],
      ["undoable", "charge"],
      ["undoable", "label"],
      ["wait", "1h"],
    ];
    const run = await app.script(actions, { plans: { "undo charge": [slow] }, task: `script-in-${place}` });
    await run.until("WAITING");
    expect(await app.post(`${run.path}/cancel`)).toMatchObject({ status: "UNDOING" });
    await slow.reached;
    await app.crash();

    // Only the world is watched: nothing calls the Worker.
    await expect.poll(() => run.names().slice(3)).toEqual(["undo label", "undo charge", "undo charge", "undo reserve"]);
    expect(new Set(keys(run, "undo charge")).size).toBe(1);
    await run.until("CANCELED");

    const again = gate();
    app.world.plan(run.scope, "charge", again);
    await app.post(`${run.path}/retry`);
    await again.reached;
    await app.crash();
    await expect.poll(() => run.names().slice(7)).toEqual(["reserve", "charge", "charge", "label"]);
    const [first, cutOff, last] = keys(run, "charge");
    expect([cutOff === first, cutOff === last]).toEqual([false, true]);
  },
  90_000,
);

test("killed in a later generation, and in a fork of it, each repeats only the step that was cut off", async () => {
  const [slow, forked] = [gate(), gate()];
  const next = [
    ["step", "work"],
    ["step", "slow"],
  ];
  const run = await app.script(
    [
      ["step", "work"],
      ["continue", next],
    ],
    { plans: { slow: [slow, {}, forked] } },
  );
  await slow.reached;
  await app.crash();
  expect(await run.finished()).toMatchObject({ status: "COMPLETED", generation: 1 });
  expect(run.names()).toEqual(["work", "work", "slow", "slow"]);
  expect([new Set(keys(run, "work")).size, new Set(keys(run, "slow")).size]).toEqual([2, 1]);

  const { id } = await app.post(`${run.path}/fork`, { from: "slow" });
  await forked.reached;
  await app.crash();
  expect(await app.post(`${run.path}/fork`, { from: "slow" })).toMatchObject({ id });
  expect((await app.run(id).finished()).output).toEqual(["work done", "slow done"]);
  expect(run.names().slice(4)).toEqual(["slow", "slow"]);
}, 90_000);

test("a handler that fails for good raises an alert that names its step", async () => {
  const hook = await destination({ events: ["undo.failed"], tasks: ["script"] });
  const plans = { "undo reserve": [httpError(500, "No such hold.")] };
  const run = await app.script(
    [
      ["undoable", "reserve", once],
      ["refuse", "Out of stock."],
    ],
    { plans },
  );
  expect(await run.finished()).toMatchObject({ status: "FAILED", error: { message: "Out of stock." } });
  await expect.poll(() => handOut().then(() => hook.requests.length)).toBe(1);
  const { summary, incidents } = hook.requests[0].body.data;
  expect(summary).toBe("A step in a run of task script was not undone");
  expect(incidents).toMatchObject([{ name: "reserve", message: "No such hold." }]);
});
