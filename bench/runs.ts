import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";

/** Starts a run, and resolves when it is past its last step, to a function that checks its stored output. */
export async function runSteps({ model }, worker, job) {
  const path = `/${crypto.randomUUID()}`;
  const finished = once(model.events, path, { signal: AbortSignal.timeout(120_000) });
  const [{ id }] = await Promise.all([worker.post("/start", { ...job, finishUrl: model.url + path }), finished]);
  return async () => {
    for (let tries = 0; (await worker.post("/output", { id })).output !== job.steps; tries++) {
      if (tries === 100) throw new Error(`The run ${id} did not count to ${job.steps}.`);
      await sleep(100);
    }
  };
}
