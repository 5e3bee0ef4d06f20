import { beforeAll, expect } from "vitest";
import { sharedApp } from "../harness/app.ts";
import { bundle } from "../harness/bundle.ts";

/** The Worker in this folder, and ways to run its evals. */
export function evalApp(name) {
  const script = `.cache/test/evals-${name}.js`;
  beforeAll(() => bundle("test/evals/worker.ts", script));
  const app = sharedApp({ script });

  async function start(body) {
    const { id } = await app.post("/v1/evals", body);
    const path = `/v1/evals/${id}`;
    const read = () => app.get(path);
    const results = async (query = "") => (await app.get(`${path}/results${query}`)).data;
    const finished = async () => {
      await expect.poll(async () => (await read()).status, { timeout: 60_000 }).not.toBe("running");
      return read();
    };
    /** Its cases, once all are scored. That is a moment before it ends. */
    const scored = async () => {
      await expect.poll(async () => (await read()).progress).toSatisfy(({ done, total }) => done === total);
      return results();
    };
    return { id, path, read, results, finished, scored };
  }
  const scores = async (query) => (await app.get(`/v1/scores?limit=100&${new URLSearchParams(query)}`)).data;
  return { app, start, scores };
}
