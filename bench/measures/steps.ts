import { compare } from "../compare.ts";
import { quiet } from "../probes.ts";
import { runSteps } from "../runs.ts";
import { atLeast } from "../targets.ts";

const STEPS = 500;
const RUNS = 100;
const RUNS_AT_ONCE = 20;

export async function steps(lab) {
  const { workers } = await lab.startAll(["workflows", "stint"]);
  const sides = { workflows: "Workflows", object: "Stint, in the object", consumer: "Stint, in a consumer" };
  const title = `Steps a second in a ${STEPS}-step run`;
  const options = { title, sides, unit: "/s", rounds: 5, warmUp: 1 };
  const { workflows, object, consumer } = await compare(options, async (side) => {
    const worker = workers[side] ?? workers.stint;
    const start = performance.now();
    const check = await runSteps(lab, worker, { steps: STEPS, runOn: side });
    const ms = performance.now() - start;
    await check();
    await quiet(worker.runtime);
    return (STEPS / ms) * 1000;
  });
  return {
    tasks: [
      [`${title}, in the object`, workflows.text, object.text, atLeast(object.ratio, 3)],
      ["The same, in a consumer", workflows.text, consumer.text, atLeast(consumer.ratio, 1)],
    ],
  };
}

export async function runs(lab) {
  const { workers, sides } = await lab.startAll(["workflows", "stint"]);
  const title = `Three-step runs a second, ${RUNS_AT_ONCE} at once`;
  const { workflows, stint } = await compare({ title, sides, unit: "/s", rounds: 5, warmUp: 1 }, async (side) => {
    const checks = [];
    const runInTurn = async () => {
      for (let run = 0; run < RUNS / RUNS_AT_ONCE; run++)
        checks.push(await runSteps(lab, workers[side], { steps: 3, runOn: "object" }));
    };
    const start = performance.now();
    await Promise.all(Array.from({ length: RUNS_AT_ONCE }, runInTurn));
    const ms = performance.now() - start;
    for (const check of checks) await check();
    await quiet(workers[side].runtime);
    return (RUNS / ms) * 1000;
  });
  return { tasks: [[title, workflows.text, stint.text, atLeast(stint.ratio, 1.5)]] };
}
