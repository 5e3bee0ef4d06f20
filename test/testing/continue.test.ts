import { expect, test } from "vitest";
import { z } from "zod";
import { continueWith, metadata, step, task, wait } from "../../src/index.ts";
import { mockTask } from "../../src/testing/index.ts";
import { shop } from "./shop.ts";

const define = (run, options = {}) => task({ id: "poll", run, ...options });

test.each(["object", "consumer"])(
  "in its %s, no generation shares a key, subtask, token or approval with another",
  async (runOn) => {
    const world = shop();
    const child = task({ id: "child", run: () => world.step("child") });
    const poll = define(async ({ seen }, { ctx }) => {
      metadata.increment("rounds");
      await world.undoable("fetch");
      const { id } = await child.triggerAndWait(undefined, { idempotencyKey: "once" });
      const token = await wait.createToken();
      await wait.forToken(token);
      await wait.forApproval({ name: "go", approver: () => true });
      const all = [...seen, ctx.run.id, id, token.id];
      return all.length < 9 ? continueWith({ seen: all }) : all;
    });
    const parent = task({ id: "parent", run: () => poll.triggerAndWait({ seen: [] }).unwrap() });
    const app = mockTask(parent, { runOn, tasks: [poll, child] });
    const waiting = await app.trigger();
    const [run] = await app.runs(poll);
    const approvals = new Set();
    for (let generation = 0; generation < 3; generation++) {
      await run.completeToken();
      await app.crash();
      approvals.add((await run.retrieve()).pendingApprovals[0].id);
      await run.approve();
    }
    expect(new Set(await waiting.result()).size).toBe(7);
    expect([approvals.size, new Set(world.keys("fetch")).size, world.keys("child").length]).toEqual([3, 3, 3]);
    expect(await run.retrieve()).toMatchObject({ generation: 2, metadata: { rounds: 3 } });
  },
);

test("each generation has its own attempts, and only the last one's steps are undone", async () => {
  const world = shop();
  const poll = define(async (round, { ctx }) => {
    await world.undoable("lock");
    if (ctx.attempt.number < 3 || round === 2) throw new Error("Flaky.");
    return continueWith(round + 1);
  });
  await expect((await mockTask(poll).trigger(0)).result()).rejects.toThrow("Flaky.");
  expect(world.calls.slice(3)).toMatchObject([{ name: "undo lock", given: "lock 3" }]);
});

test("the payload goes through the schema, and a mistake fails the run and names the fix", async () => {
  const schema = z.object({ page: z.number().max(1), size: z.number().default(10) });
  const poll = define(({ page, size }) => continueWith({ page: page + size / 10 }), { schema });
  const run = await mockTask(poll).trigger({ page: 0 });
  await expect(run.result()).rejects.toThrow(/so the run did not continue. Fix page/);
  expect((await run.retrieve()).generation).toBe(1);

  const failure = async (run) => (await mockTask(define(run)).trigger()).result();
  await expect(failure(() => void continueWith())).rejects.toThrow(/called but not returned/);
  await expect(failure(() => step("inside", () => continueWith()))).rejects.toThrow(/outside any step/);
  expect(() => continueWith()).toThrow(/only works in a task/);
});
