import { afterAll, beforeAll, expect, test, vi } from "vitest";
import { CHAT_JOBS, CHAT_WORKER, call } from "../../bench/chat-jobs.ts";
import { bundle } from "../harness/bundle.ts";
import { Runtime } from "../harness/runtime.ts";

const app = { key: crypto.randomUUID() };
const ask = async (path, body) => JSON.parse(await call(app, path, body));
let runtime;

beforeAll(async () => {
  const script = await bundle(CHAT_WORKER, ".cache/test/chat-scale.js");
  // Past this, the process dies.
  vi.stubEnv("MINIFLARE_WORKERD_V8_FLAGS", "--max-heap-size=128");
  runtime = await new Runtime({ script, bindings: { STINT_SECRET_KEY: app.key } }).start();
  vi.unstubAllEnvs();
  app.url = runtime.url;
});
afterAll(() => runtime?.stop());

/** The counts, once every trace event has left the chats for the store. */
async function settled() {
  await expect.poll(async () => (await ask("/undelivered")).count).toBe(0);
  return ask("/totals");
}

test.each([
  ["tool-steps", 10],
  ["imported", 1000],
  ["imported-compacting", 100],
  ["imported-compacting", 1000],
])("%s, at ten times %i, costs at most twelve times the rows and bytes", async (name, smaller) => {
  const { prepare, run } = CHAT_JOBS[name];
  const costs = [];
  for (const size of [smaller, smaller * 10]) {
    const prepared = await prepare(app, size);
    const before = await settled();
    await run(app, size, prepared);
    const after = await settled();
    costs.push((count) => after[count] - before[count]);
  }
  for (const count of ["rowsWritten", "rowsRead", "bytesWritten"])
    expect(costs[1](count) / costs[0](count), count).toBeLessThanOrEqual(12);
});

test("idle chats give back the memory of their photos", async () => {
  const ids = await CHAT_JOBS.photos.run(app, 16);
  expect((await ask(`/v1/chats/${ids[0]}/messages?limit=2`)).data[0].parts[0].url.length).toBeGreaterThan(4e6);
});
