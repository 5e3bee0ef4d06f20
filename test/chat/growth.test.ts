import { expect, test } from "vitest";
import { CHAT_JOBS } from "../../bench/chat-jobs.ts";
import { scaleApp } from "../harness/scale-app.ts";

const { app, ask } = scaleApp("chat-scale");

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
