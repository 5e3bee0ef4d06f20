import { expect, test } from "vitest";
import { sharedApp } from "../harness/app.ts";
import { callTool, gate } from "../harness/world.ts";
import { alerting, HOUR, HUB, verify } from "./alerting.ts";

const app = sharedApp();
const { destination, handOut, advance } = alerting(app);
const unsorted = async () => (await app.probe(HUB, "sql", "SELECT 1 FROM unsorted")).length;

/** Holds the hub back until `count` incidents have come of `cause`, so that a slow machine cannot split them. */
async function gathered(count, cause) {
  await app.probe(HUB, "delayAlarm");
  const result = await cause();
  await expect.poll(unsorted).toBe(count);
  await handOut();
  return result;
}

test("a failing run is announced as new, then as returned once resolved, and not at all once ignored", async () => {
  const hook = await destination();
  const fail = (message = "The card was declined.") =>
    app.script([["refuse", message]], { options: { tags: ["prod"] } });
  const run = await gathered(2, fail);
  await hook.received(1);
  const { type, data } = verify(hook.secret, hook.requests[0]);
  expect([type, data.summary]).toEqual(["run.failed", "A run of task script failed with a new error"]);
  expect(data.incidents).toMatchObject([{ runId: run.id, tags: ["prod"], message: "The card was declined." }]);
  expect(await app.get(data.incidents[0].path)).toMatchObject({ id: run.id, status: "FAILED" });

  const mark = (status) => app.request("PATCH", `/v1/errors/${data.incidents[0].fingerprint}`, { body: { status } });
  await mark("resolved");
  await advance(HOUR);
  await gathered(2, fail);
  expect((await hook.received(2))[1].data.incidents).toMatchObject([{ type: "run.failed", novelty: "returned" }]);

  await mark("ignored");
  await advance(HOUR);
  await gathered(2, async () => {
    const ignored = await fail();
    await ignored.finished();
    await expect.poll(() => app.probe(ignored.address, "sql", "SELECT lane FROM outbox")).toEqual([]);
    await fail("Out of stock.");
  });
  expect((await hook.received(3))[2].data.incidents).toMatchObject([{ message: "Out of stock." }]);
});

test("a failing turn is announced", async () => {
  const hook = await destination({ agents: ["support"] });
  const chat = await app.chat([]);
  await gathered(2, () => chat.tab("sse", { body: { clientData: { throws: true } } }).sendMessage({ text: "Hi" }));
  const [{ type, data }] = await hook.received(1);
  expect([type, data.summary]).toEqual(["turn.failed", "A turn of agent support failed with a new error"]);
  expect(data.incidents).toMatchObject([{ chatId: chat.id, path: chat.path }]);
});

test("a run's approval is announced with the id that answers it", async () => {
  const hook = await destination();
  const run = await gathered(1, () => app.script([["approval", { name: "deploy" }]]));
  const [{ type, data }] = await hook.received(1);
  expect(type).toBe("approval.pending");
  await app.post(`${data.incidents[0].path}/approvals/${data.incidents[0].approvalId}`, { approved: true });
  expect(await run.finished()).toMatchObject({ status: "COMPLETED" });
});

test("a tool's approval is announced, and so is its unknown outcome when a crash cuts it off", async () => {
  const hook = await destination();
  const paying = gate();
  const chat = await app.chat([[callTool("refund", { amount: 20 })], ["Let me check."]]);
  chat.plan("refund", paying);
  await gathered(1, () => chat.tab().sendMessage({ text: "Refund me" }));
  const [asked] = await hook.received(1);
  expect(asked).toMatchObject({ type: "approval.pending", data: { incidents: [{ name: "refund", chatId: chat.id }] } });

  await chat.answer(asked.data.incidents[0].approvalId, { approved: true });
  await paying.reached;
  await app.crash();
  await app.probe(chat.address, "ring");
  expect((await hook.received(2))[1]).toMatchObject({
    type: "tool.outcome_unknown",
    data: { counts: { "tool.outcome_unknown": 1 }, incidents: [{ name: "refund", chatId: chat.id }] },
  });
});
