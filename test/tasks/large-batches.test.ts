import { expect, test } from "vitest";
import { sharedApp } from "../harness/app.ts";

const app = sharedApp();

test("250 items go through each bulk path", async () => {
  const scope = crypto.randomUUID();
  const items = Array(250).fill({ payload: { scope, actions: [] }, options: { delay: "9d", tags: scope } });
  const { runs } = await app.post("/v1/tasks/script/batch", { items });
  const ids = runs.map(({ id }) => id);
  expect(new Set(ids).size).toBe(250);
  const count = async (status) => {
    let [total, cursor] = [0, ""];
    for (let page; cursor !== null; cursor = page.nextCursor) {
      page = await app.get(`/v1/runs?tag=${scope}&status=${status}&limit=100${cursor && `&cursor=${cursor}`}`);
      total += page.data.length;
    }
    return total;
  };
  const bulk = async (action, filter) =>
    (await app.run((await app.post("/v1/runs/bulk", { action, filter })).id).finished()).output;

  await expect.poll(() => count("DELAYED"), { timeout: 100_000 }).toBe(250);
  expect(await bulk("cancel", { tag: scope })).toEqual({
    matched: 250,
    applied: 250,
    skipped: 0,
    refused: 0,
    refusals: [],
  });
  expect(await bulk("retry", { ids: [...ids, "run_unknown"] })).toMatchObject({
    matched: 251,
    refusals: [{ id: "run_unknown" }],
  });
  await expect.poll(() => count("DELAYED"), { timeout: 100_000 }).toBe(250);
  expect(await bulk("replay", { tag: scope, task: "script" })).toMatchObject({ matched: 250, refused: 0 });
  await expect.poll(() => count("COMPLETED"), { timeout: 100_000 }).toBe(250);
}, 300_000);

test("a parent triggers 500 children and returns at once: all 500 run, once", async () => {
  const run = await app.script(Array(500).fill(["forget", [["step", "child"]]]));
  await expect.poll(() => run.effects().length, { timeout: 85_000 }).toBeGreaterThanOrEqual(500);
  expect(new Set(run.effects().map(({ idempotencyKey }) => idempotencyKey)).size).toBe(run.effects().length);
});
