import { tool } from "ai";
import { expect, test } from "vitest";
import { z } from "zod";
import { generateText, metadata, runs, step, task, wait } from "../../src/index.ts";
import { mockTask, scriptedModel } from "../../src/testing/index.ts";
import { shop } from "./shop.ts";

const define = (run, options = {}) => task({ id: "order", run, ...options });

async function completed(job, options) {
  const app = mockTask(job, options);
  const run = await app.trigger();
  await run.result();
  return { app, run };
}

test.each(["object", "consumer"])(
  "in its %s, a fork keeps what came before, and does the rest under new keys",
  async (runOn) => {
    const world = shop();
    const order = define(async () => {
      metadata.increment("starts");
      return [await world.step("quote"), await world.step("page"), await world.step("page"), await world.step("send")];
    });
    const { run } = await completed(order, { runOn });
    const byName = await run.fork("page");
    expect(await byName.result()).toEqual(["quote 1", "page 3", "page 4", "send 2"]);
    expect(await byName.retrieve()).toMatchObject({
      forkedFrom: { runId: run.id, key: "page#0" },
      metadata: { starts: 1 },
    });
    expect(await (await run.fork("page#1")).result()).toEqual(["quote 1", "page 1", "page 5", "send 3"]);
    expect(await (await byName.fork("send")).result()).toEqual(["quote 1", "page 3", "page 4", "send 4"]);
    expect(new Set(world.keys("send")).size).toBe(4);
    expect(await run.result()).toEqual(["quote 1", "page 1", "page 2", "send 1"]);
  },
);

test("the same request gives the same fork, and another key gives another", async () => {
  const world = shop();
  const { run } = await completed(define(() => world.step("send")));
  const [first, resent] = await Promise.all([runs.fork(run.id, { from: "send" }), runs.fork(run.id, { from: "send" })]);
  expect([resent.id, (await run.fork(" send ")).id]).toEqual([first.id, first.id]);
  expect((await run.fork("send", { idempotencyKey: "second" })).id).not.toBe(first.id);
  expect(world.names()).toHaveLength(3);

  await runs.delete(first.id);
  await expect(run.fork("send")).rejects.toThrow(/deleted. Give an idempotencyKey/);
  await expect(run.fork("sned")).rejects.toThrow('no call with the name or key "sned". Its first calls are "send#0"');
  await expect(run.fork("")).rejects.toMatchObject({ code: "invalid_request" });
});

test("a fork asks again for an approval that was granted, and repeats nothing that came before the fork point", async () => {
  const world = shop();
  const app = mockTask(
    define(async () => {
      const { approved } = await wait.forApproval({ name: "refund", input: { amount: 50 } });
      if (!approved) return world.step("apologise");
      return [await world.step("prepare"), await world.step("refund")];
    }),
  );
  const run = await app.trigger();
  await run.approve();
  for (const from of ["prepare", "refund#0"]) {
    const denied = await run.fork(from);
    expect((await denied.retrieve()).pendingApprovals).toMatchObject([{ runId: denied.id, input: { amount: 50 } }]);
    await denied.deny();
    expect(await denied.result()).toMatch(/apologise/);
  }
  const fork = await run.fork("refund#0", { idempotencyKey: "again" });
  await app.crash();
  expect(world.keys("refund")).toHaveLength(1);
  await fork.approve();
  expect(await fork.result()).toEqual(["prepare 1", "refund 2"]);
});

test("a tool's approval goes with its call: both are kept, or it is asked for again", async () => {
  const world = shop();
  const refund = tool({ inputSchema: z.object({}), execute: (_, context) => world.call("refund", context) });
  const model = scriptedModel([{ toolCalls: [{ name: "refund", input: {} }] }, "Done.", "Done again."]);
  const app = mockTask(
    define(async () => {
      const toolApproval = { refund: "user-approval" };
      await generateText({ model, prompt: "Refund it.", tools: { refund }, toolApproval, stopWhen: () => false });
      return world.step("email");
    }),
  );
  const run = await app.trigger();
  await run.approve();
  expect(await (await run.fork("email")).result()).toBe("email 2");

  const { key } = (await runs.journal(run.id)).data.find(({ kind }) => kind === "tool");
  const fork = await run.fork(key);
  expect([await fork.status(), world.keys("refund").length]).toEqual(["WAITING", 1]);
  await fork.approve();
  await fork.result();
  expect(world.keys("refund")).toHaveLength(2);
});

test("a fork does undone steps again, never rests on one that may yet be undone, and undoes only its own", async () => {
  const world = shop();
  const app = mockTask(
    define(async () => {
      const reservation = await world.undoable("reserve");
      await world.step("email");
      await wait.for("1h");
      await world.step("ship");
      return reservation;
    }),
  );
  const run = await app.trigger();
  await expect(run.fork("email")).rejects.toThrow(/may still undo "reserve".*Cancel the run first/);
  await run.cancel();
  const fork = await run.fork("wait");
  expect(await fork.result()).toBe("reserve 2");
  expect(world.names()).toEqual(["reserve", "email", "undo reserve", "reserve", "ship"]);

  world.broken.add("ship");
  await expect((await fork.fork("ship")).result()).rejects.toThrow("FAILED");
  expect(world.names().slice(5)).toEqual(["ship"]);
});

test("a neighbour of the fork point is not repeated, and a timer that raced it starts again", async () => {
  const world = shop();
  const { run } = await completed(
    define(async () => {
      const [label] = await Promise.all([Promise.race([wait.for("1m"), world.step("label")]), world.step("pay")]);
      await wait.for("1h");
      return label;
    }),
  );
  expect(await (await run.fork("label")).result()).toBe("label 2");
  expect(world.keys("pay")).toHaveLength(1);
});

test("earlier subtasks and tokens stay the first run's, and later ones are the fork's own", async () => {
  const world = shop();
  const child = task({ id: "child", run: () => world.step("work") });
  const order = define(async () => {
    const token = await wait.createToken();
    const first = await child.triggerAndWait().unwrap();
    const { runs } = await child.batchTriggerAndWait([{}]);
    return [first, runs[0].output, (await wait.forToken(token)).output];
  });
  const app = mockTask(order, { tasks: [child] });
  const run = await app.trigger();
  await expect(run.fork("batch:child#0/0")).rejects.toThrow(/one item of a batch/);
  const [deleted, fork] = [await run.fork("subtask:child#0"), await run.fork("batch:child#0")];
  await runs.delete(deleted.id);
  await run.completeToken("paid");
  expect(await run.result()).toEqual(["work 1", "work 2", "paid"]);
  expect(await fork.result()).toEqual(["work 1", "work 5", "paid"]);
});

test("a fork copies at most 16 MiB", async () => {
  const big = () => step("big", () => "x".repeat(9 * 1024 * 1024));
  const order = define(async () => [(await big()).length, (await big()).length, await step("last", () => 1)]);
  const { run } = await completed(order, { replay: false });
  await expect(run.fork("last")).rejects.toMatchObject({ code: "too_large" });
  expect(await (await run.fork("big#1")).result()).toEqual(await run.result());
});
