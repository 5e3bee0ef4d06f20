import { tool } from "ai";
import { beforeEach, expect, test, vi } from "vitest";
import { z } from "zod";
import { chat, chats, runs, step, task, traces, wait } from "../../src/index.ts";
import { mockChatAgent, mockTask } from "../../src/testing/index.ts";
import { scriptedModel } from "../../src/testing/scripted-model.ts";

const DAY = 86_400_000;
let effects;
beforeEach(() => {
  effects = [];
});

const onComplete = vi.fn();
const pay = task({
  id: "pay",
  onComplete,
  async run({ takes = "1h" }) {
    await step("debit", () => void effects.push("debit"));
    await wait.for(takes);
    await step("credit", () => void effects.push("credit"));
    return "paid";
  },
});

const isGone = (id) => expect(runs.retrieve(id)).rejects.toMatchObject({ code: "run_not_found" });
const listed = async () => (await runs.list()).data;

async function chatThatPays(options) {
  const model = scriptedModel([{ toolCalls: [{ name: "buy", input: {} }] }, "Done."]);
  const buy = tool({ inputSchema: z.object({}), execute: async () => (await pay.trigger({}, options)).id });
  const agent = chat.agent({
    id: "shop",
    run: ({ messages, streamText }) => streamText({ model, messages, tools: { buy } }),
  });
  const app = mockChatAgent(agent, { tasks: [pay] });
  await app.send("Buy it");
  const [{ id }] = await app.runs(pay);
  return { app, id };
}

test("a payment outlives the deletion of its chat, which names it, and is erased when it and its hooks have ended", async () => {
  const { app, id } = await chatThatPays();
  const eraseBy = new Date(app.now().getTime() + DAY).toISOString();
  const answer = { id: app.chatId, finishing: [{ id, taskIdentifier: "pay", eraseBy }], unchecked: 0 };
  expect(await chats.delete(app.chatId)).toEqual(answer);
  await app.crash();
  expect(await chats.delete(app.chatId)).toEqual(answer);
  expect(await runs.retrieve(id)).toMatchObject({ status: "WAITING", eraseBy });

  await app.advance("1h");
  expect(effects).toEqual(["debit", "credit"]);
  expect(onComplete).toHaveBeenLastCalledWith(expect.objectContaining({ payload: {}, output: "paid" }));
  await isGone(id);
  expect(await listed()).toEqual([]);
  expect((await traces.query({ from: "runs", select: "id", since: "1d" })).data).toEqual([]);
});

test("it outlives the chat's expiry too, and its idempotency key still stands afterwards", async () => {
  const { app, id } = await chatThatPays({ idempotencyKey: "order-1", idempotencyKeyScope: "global" });
  await chats.update(app.chatId, { expiresAt: new Date(app.now().getTime() + 60_000) });
  await app.advance("2h");
  expect(effects).toEqual(["debit", "credit"]);
  await isGone(id);
  expect((await pay.trigger({}, { idempotencyKey: "order-1", idempotencyKeyScope: "global" })).id).toBe(id);
});

test.each(["object", "consumer"])("in a run's %s, awaited subtasks stop, and the rest have a day", async (runOn) => {
  const middle = task({
    id: "middle",
    async run() {
      await pay.trigger({});
      await pay.triggerAndWait({});
    },
  });
  const order = task({
    id: "order",
    async run() {
      await pay.trigger({ takes: "2d" });
      await pay.trigger({}, { delay: "2d" });
      await middle.triggerAndWait();
    },
  });
  const app = mockTask(order, { tasks: [middle, pay], runOn });
  const run = await app.trigger();
  const { finishing } = await runs.delete(run.id);
  await app.advance("5s");
  expect(finishing).toHaveLength(2);
  expect((await listed()).map(({ id }) => id).sort()).toEqual(finishing.map(({ id }) => id));

  await app.advance("23h");
  expect(await listed()).toMatchObject([{ status: "WAITING" }]);
  await app.advance("1h");
  expect(await listed()).toEqual([]);
  expect(effects).toEqual(["debit", "debit", "debit", "credit"]);
});

test("deleting a run that is finishing stops it at once", async () => {
  const { app, id } = await chatThatPays();
  await chats.delete(app.chatId);
  await app.settle();
  expect(await runs.delete(id)).toEqual({ id, finishing: [], unchecked: 0 });
  await app.advance("2h");
  expect(effects).toEqual(["debit"]);
});
