import { tool } from "ai";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { z } from "zod";
import { chat, chats, erasures, logger, metadata, runs, step, streams, task, traces, wait } from "../../src/index.ts";
import { mockChatAgent, mockTask } from "../../src/testing/index.ts";
import { MemoryObject } from "../../src/testing/runtime/object.ts";
import { scriptedModel } from "../../src/testing/scripted-model.ts";
import { writeEvents } from "../../src/traces/writing.ts";

const PRIVATE = "dana-was-here";
const auth = { subject: PRIVATE, claims: { name: PRIVATE } };

let calls;
beforeEach(() => {
  calls = vi.spyOn(MemoryObject.prototype, "call");
});
afterEach(() => calls.mockRestore());

/** Searches every table of every object, the trace store included. */
function holders() {
  const text = (value) => (value instanceof ArrayBuffer ? Buffer.from(value).toString() : String(value));
  return [...new Set(calls.mock.contexts)].flatMap(({ database, name }) => {
    const rows = (sql) => [...database.exec(sql, []).raw()].flat();
    return rows("SELECT name FROM sqlite_master WHERE type = 'table'")
      .filter((table) => rows(`SELECT * FROM ${table}`).some((value) => text(value).includes(PRIVATE)))
      .map((table) => `${name} ${table}`);
  });
}

const tokensHeld = () => holders().filter((name) => name.startsWith("token/"));

async function fillToken() {
  const token = await wait.createToken();
  await wait.completeToken(token, { card: PRIVATE });
  return token.id;
}

test.each(["object", "consumer"])("deleting a run in its %s leaves its data nowhere", async (runOn) => {
  const child = task({ id: "child", concurrency: { perKey: 1 }, run: fillToken });
  const onCancel = vi.fn();
  const onApprovalResolved = vi.fn();
  const job = task({
    id: "job",
    onCancel,
    onApprovalResolved,
    async run(payload) {
      await fillToken();
      await step("inside", fillToken);
      await child.triggerAndWait(payload, { idempotencyKey: PRIVATE, concurrencyKey: PRIVATE });
      await child.batchTriggerAndWait([{ payload }]);
      await child.trigger(payload, { debounce: { key: PRIVATE, delay: "1d", mode: "trailing" } });
      logger.info(PRIVATE);
      metadata.set("name", PRIVATE);
      streams.append("out", PRIVATE);
      await wait.forApproval({ name: "send", input: payload });
    },
  });
  const app = mockTask(job, { tasks: [child], auth, runOn });
  const run = await app.trigger({ name: PRIVATE }, { tags: [PRIVATE], idempotencyKey: PRIVATE });
  await app.advance("5s");
  expect(tokensHeld()).toHaveLength(4);

  await runs.delete(run.id);
  await app.advance("5s");
  expect(holders()).toEqual([]);
  expect([onCancel.mock.calls.length, onApprovalResolved.mock.calls.length]).toEqual([1, 1]);
});

test("deleting a chat leaves only its subject in the usage ledger, which an erasure takes", async () => {
  const model = scriptedModel([{ toolCalls: [{ name: "pay", input: { name: PRIVATE } }] }, PRIVATE]);
  const tools = { pay: tool({ inputSchema: z.object({ name: z.string() }), execute: fillToken }) };
  const agent = chat.agent({
    id: "shop",
    onTurnComplete: fillToken,
    async run({ messages, streamText }) {
      await fillToken();
      return streamText({ model, messages, tools });
    },
  });
  const app = mockChatAgent(agent, { auth, clientData: { name: PRIVATE } });
  await app.send(PRIVATE);
  await app.advance("5s");
  expect(tokensHeld()).toHaveLength(3);

  await chats.delete(app.chatId);
  await app.advance("5s");
  expect(holders()).toEqual(["traces stint_usage"]);

  await erasures.create({ subject: PRIVATE });
  await app.advance("10s");
  expect(holders()).toEqual([]);
});

const maker = task({ id: "maker", run: async () => (await wait.createToken({ timeout: "1d" })).id });
const waiter = task({ id: "waiter", retry: { maxAttempts: 1 }, run: (id) => wait.forToken(id) });

test("an erased token takes no data, and whoever else waits for it is told", async () => {
  const app = mockTask(waiter, { tasks: [maker] });
  const { id } = await maker.trigger();
  await app.settle();
  const token = (await runs.retrieve(id)).output;
  const waiting = await app.trigger(token);

  await runs.delete(id);
  await expect(waiting.result()).rejects.toThrow("no such token");
  await expect(wait.completeToken(token, PRIVATE)).rejects.toMatchObject({ code: "token_not_found" });
  expect(holders()).toEqual([]);
});

test("a token outlasts a run that only waited for it, and the retention of the run that made it", async () => {
  const app = mockTask(waiter, { tasks: [maker], retention: "1h" });
  const { id } = await maker.trigger();
  await app.settle();
  const token = (await runs.retrieve(id)).output;
  const [deleted, kept] = [await app.trigger(token), await app.trigger(token)];

  await runs.delete(deleted.id);
  await app.advance("2h");
  await expect(runs.retrieve(id)).rejects.toMatchObject({ code: "run_not_found" });
  await kept.completeToken("done");
  expect(await kept.result()).toEqual({ ok: true, output: "done" });
});

test("an event from a newer version, left by a rollback, blocks no other", async () => {
  const app = mockTask(maker);
  const drop = { id: "drop", revision: 0, content: 1, spans: 0, exports: 0, droppedAt: app.now().getTime() };
  await writeEvents([
    { table: "unheardOf", row: { id: "x" } },
    { table: "drops", row: drop },
  ]);
  expect((await traces.health()).dropped.content).toBe(1);
});
