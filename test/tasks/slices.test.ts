import { expect, test } from "vitest";
import { step, task, wait } from "../../src/index.ts";
import { clock } from "../../src/platform/clock.ts";
import { mockTask } from "../../src/testing/index.ts";
import { World } from "../../src/testing/world.ts";

const MINUTE = 60_000;

/** Runs `main` in consumers on the fake clock. It is given `work`, a step that takes so many seconds. */
async function execute(main, options = { runOn: "consumer" }) {
  const attempts = [];
  const work = (name, seconds) =>
    step(name, ({ attempt }) => {
      attempts.push(attempt);
      return new Promise((resolve) => clock.after(seconds * 1000, () => resolve(name)));
    });
  const job = task({ id: "job", run: () => main(work), ...options });
  const parent = task({ id: "parent", run: () => job.triggerAndWait() });
  const harness = mockTask(parent, { tasks: [job], replay: false });

  const slices = [];
  const { app } = World.current;
  const { queue } = app;
  app.queue = async (batch) => {
    const began = clock.now();
    await queue(batch);
    slices.push(clock.now() - began);
  };
  const result = await (await harness.trigger()).result();
  const [run] = await harness.runs(job);
  return { ...result, run, longest: Math.max(...slices), repeats: attempts.filter((attempt) => attempt > 1).length };
}

async function lane(work, name, offset, seconds, count) {
  if (offset > 0) await wait.for(`${offset}s`);
  for (let index = 0; index < count; index++) await work(name, seconds);
  return name;
}

test.each([
  [
    "two lanes of 20 s steps",
    [
      [0, 20, 60],
      [10, 20, 60],
    ],
    3,
  ],
  [
    "lanes of unlike steps",
    [
      [0, 7, 150],
      [1, 31, 40],
      [2, 170, 7],
    ],
    6,
  ],
  [
    "lanes of 8 minute steps",
    [
      [0, 480, 3],
      [60, 480, 3],
    ],
    10,
  ],
  [
    "lanes of quick steps",
    [
      [0, 0.02, 1200],
      [0, 0.031, 800],
    ],
    0.25,
  ],
])("%s that always overlap end their slices in time, and none is cut off", async (_, lanes, minutes) => {
  const { ok, longest, repeats } = await execute((work) =>
    Promise.all(lanes.map((timing, index) => lane(work, `lane ${index}`, ...timing))),
  );
  expect([ok, repeats]).toEqual([true, 0]);
  expect(longest).toBeLessThan(minutes * MINUTE);
});

test.each([
  ["many short steps", 20, 30],
  ["two long steps", 200, 2],
])("%s still beat a slower one, however long the slice has lasted", async (_, seconds, count) => {
  const { output, repeats } = await execute((work) =>
    Promise.race([work("slow", seconds * count + 5), lane(work, "chain", 0, seconds, count)]),
  );
  expect([output, repeats]).toEqual(["chain", 0]);
});

test("beside overlapping lanes, each race between a step and a timer goes to the quicker", async () => {
  const { output } = await execute(async (work) => {
    const racing = async () => {
      const winners = [];
      for (let round = 0; round < 40; round++) {
        const limit = round % 2 ? "5s" : "25s";
        winners.push(await Promise.race([work("step", 15), wait.for(limit).then(() => "timer")]));
      }
      return winners;
    };
    return (await Promise.all([racing(), lane(work, "a", 0, 20, 30), lane(work, "b", 10, 20, 30)]))[0];
  });
  expect(output).toEqual(Array(20).fill(["step", "timer"]).flat());
});

test("a step that outlasts a consumer is tried again in the run's object", async () => {
  const { output, run, longest, repeats } = await execute((work) => work("long", 20 * 60), {});
  expect([output, repeats, (await run.retrieve()).runOn]).toEqual(["long", 1, "object"]);
  expect(longest).toBeLessThan(15 * MINUTE);
});

test("pinned to consumers, such a step ends its run once the interruption budget is spent", async () => {
  const { run, repeats } = await execute((work) => work("long", 20 * 60));
  expect([await run.status(), repeats]).toEqual(["CRASHED", 5]);
});
