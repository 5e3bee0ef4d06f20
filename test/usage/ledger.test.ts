import { expect, test } from "vitest";
import { userMessage } from "../harness/stock-client.ts";
import { billed, callTool, drop, gate, httpError } from "../harness/world.ts";
import { traceApp } from "../traces/app.ts";

const app = traceApp("libSQL", { METER: true, OPTIONS: { recordContent: false } });

/** At $2 for a million tokens, so a reply is told from all others by its cost. */
const costing = (dollars) => billed("house-model", { prompt_tokens: dollars * 500_000, completion_tokens: 0 });
const total = async (query) => (await app.get(`/v1/usage?${new URLSearchParams(query)}`)).data[0];
const metered = (tenant) =>
  app.world
    .effects("meter")
    .map(({ call }) => call)
    .filter(({ auth }) => auth.tenant === tenant);

/** What the ledger holds of a tenant, in order, once the meter has been told the same. */
async function expectBooked(tenant, attempts) {
  const sql = "SELECT model, status, cost FROM stint_usage WHERE tenant = ? ORDER BY time";
  const booked = async () => (await app.sql(sql, tenant).catch(() => [])).map(Object.values);
  await expect.poll(booked).toEqual(attempts);
  const told = () =>
    [...new Map(metered(tenant).map((call) => [call.idempotencyKey, call])).values()]
      .sort((a, b) => a.startedAt.localeCompare(b.startedAt))
      .map(({ model, status, cost }) => [model, status, cost ?? 0]);
  await expect.poll(told).toEqual(attempts);
  const cost = attempts.reduce((sum, [, , cost]) => sum + cost, 0);
  const failedCalls = attempts.filter(([, status]) => status !== "ok").length;
  expect(await total({ tenant })).toMatchObject({ calls: attempts.length, failedCalls, cost });
}

const work = (tenant, actions, replies, scope = tenant) => app.work(actions, { replies, scope, options: { tenant } });

async function talk(tenant, replies, { agent = "support", clientData } = {}) {
  const chat = await app.chat(replies, { agent });
  const token = await app.token(chat.scopes, { subject: "alice", tenant, claims: { plan: "pro" } });
  const sent = chat.send({ messages: [userMessage("Hi")], clientData }, token).catch(() => {});
  return { ...chat, sent };
}

test("under SIGKILLs, the ledger and the meter agree with the provider's log, attempt by attempt", async () => {
  const [first, second] = [[], []];
  const heldIn = (round) => round[round.push(gate()) - 1];
  // A reply that is held is cut off by a kill.
  const steps = await work(
    "steps",
    [["generate"], ["stream"]],
    [httpError(500), [heldIn(first)], ["A", costing(1)], ["B", drop], ["B", heldIn(second)], ["B", costing(2)]],
  );
  const plain = await work(
    "plain",
    [["step", "both", [["embed", "text"], ["plainGenerate"]]]],
    [[costing(3)], [heldIn(first)], [costing(4)], [heldIn(second)], [costing(5)], ["C", costing(6)]],
  );
  app.world.script("backup", [heldIn(first)], ["D", costing(7)], ["E", costing(8)]);
  const fallen = await work(
    "fallen",
    [
      ["fallBack", "backup"],
      ["step", "inside", [["fallBack", "backup"]]],
    ],
    [httpError(503), httpError(503)],
  );
  const chat = await talk("chat", [
    [callTool("inline", { actions: [] }), costing(9)],
    ["F", heldIn(first)],
    ["F", heldIn(second)],
    ["F", costing(10)],
  ]);

  for (const round of [first, second]) {
    await Promise.all(round.map(({ reached }) => reached));
    if (round === second) await fallen.until("COMPLETED");
    await app.crash();
  }
  await Promise.all([steps.until("COMPLETED"), plain.until("COMPLETED"), chat.until("idle")]);

  const ok = (cost) => ["house-model", "ok", cost];
  const failed = (model) => [model, "error", 0];
  const cut = (model) => [model, "interrupted", 0];
  const expected = {
    steps: [failed("steps"), cut("steps"), ok(1), failed("steps"), cut("steps"), ok(2)],
    // An answer for embeddings does not name its model, and this one has no price.
    plain: [["plain", "ok", 0], cut("plain"), ["plain", "ok", 0], cut("plain"), ["plain", "ok", 0], ok(6)],
    // Inside a step, an answer is dated from the start of the call.
    fallen: [failed("fallen"), cut("backup"), ok(7), ok(8), failed("fallen")],
    chat: [ok(9), cut(chat.id), cut(chat.id), ok(10)],
  };
  const requests = (...scopes) => scopes.flatMap((scope) => app.world.prompts(scope)).length;
  expect([requests("steps"), requests("plain"), requests("fallen", "backup"), requests(chat.id)]).toEqual(
    Object.values(expected).map(({ length }) => length),
  );
  for (const [tenant, attempts] of Object.entries(expected)) await expectBooked(tenant, attempts);
  expect(await total({ tenant: "plain" })).toMatchObject({ unpricedCalls: 3, inputTokens: 9_000_000 });
  expect(metered("chat").at(-1)).toMatchObject({
    auth: { subject: "alice", tenant: "chat", claims: { plan: "pro" } },
    agent: "support",
    chatId: chat.id,
    usage: { inputTokens: 5_000_000, totalTokens: 5_000_000 },
  });
});

test("a request that middleware refuses is not booked", async () => {
  const run = await work("refused", [["try", ["generate", { temperature: 0.13 }]], ["generate"]], [["A", costing(1)]]);
  await run.until("COMPLETED");
  await expectBooked("refused", [["house-model", "ok", 1]]);
});

test("a call that outlasts its step's timeout is booked with its cost", async () => {
  const [slow, last] = [gate(), gate()];
  const replies = [
    [slow, "A", costing(1)],
    [last, "B", costing(2)],
  ];
  const run = await work("late", [["impatient", [["plainGenerate"]]]], replies);
  await last.reached;
  slow.open();
  await expect.poll(() => metered("late")).toHaveLength(1);
  last.open();
  await run.until("COMPLETED");
  expect(metered("late")[0]).toMatchObject({ status: "ok", cost: 1 });
});

test("a meter that fails is told again with the same key, and delays neither the run nor the ledger", async () => {
  const held = gate();
  app.world.plan("meter", "call", { ...httpError(500), pass: held.pass });
  const run = await work("flaky", [["generate"]], [["A", costing(1)]]);
  await run.until("COMPLETED");
  await expect.poll(() => total({ tenant: "flaky" })).toMatchObject({ cost: 1 });
  held.open();
  await expect.poll(() => metered("flaky")).toHaveLength(2);
  expect(metered("flaky")[1]).toEqual(metered("flaky")[0]);
});

test("a credential with a tenant sees only that tenant", async () => {
  const token = await app.token({ read: { agents: ["support"] } }, { subject: "alice", tenant: "chat" });
  const ask = (query, token) => app.request("GET", `/v1/usage?${query}`, { token });
  expect((await ask("tenant=chat", token)).status).toBe(403);
  expect((await ask("groupBy=tenant", "viewer-of-chat")).body.data).toMatchObject([{ tenant: "chat", cost: 19 }]);
  expect((await ask("tenant=steps", "viewer-of-chat")).status).toBe(403);
});

test("what is deleted in mid-call, while the store is down, is booked and outlives retention", async () => {
  await app.sqld.kill();
  const [inRun, inChat, inHook] = [gate(), gate(), gate()];
  const run = await work("gone-run", [["generate"], ["generate"]], [["A", costing(1)], [inRun]]);
  const chat = await talk("gone-chat", [
    [callTool("inline", { actions: [] }), costing(2)],
    ["B", inChat],
  ]);
  const hooked = await talk(
    "gone-hook",
    [
      ["C", costing(3)],
      [inHook, "D", costing(4)],
    ],
    { agent: "hooked", clientData: { after: [["plainGenerate"]] } },
  );
  await Promise.all([inRun.reached, inChat.reached, inHook.reached]);
  const all = [run, chat, hooked];
  for (const { path } of all) expect((await app.request("DELETE", path)).status).toBe(200);
  inHook.open();
  // The meter does not wait for the store.
  await expect.poll(() => metered("gone-hook")).toHaveLength(2);
  expect((await app.request("GET", "/v1/usage")).status).toBe(503);

  await app.crash();
  await app.sqld.start();
  await app.advance(600_000, ...all.map(({ address }) => address));
  const ok = (cost) => ["house-model", "ok", cost];
  await expectBooked("gone-run", [ok(1), ["gone-run", "canceled", 0]]);
  await expectBooked("gone-chat", [ok(2), [chat.id, "canceled", 0]]);
  await expectBooked("gone-hook", [ok(3), ok(4)]);
  expect(await app.sql("SELECT id FROM stint_model_calls WHERE tenant GLOB 'gone-*'")).toEqual([]);

  const before = await app.get("/v1/usage?groupBy=tenant,subject,agent,task,model");
  await app.advance(400 * 86_400_000);
  await app.cron();
  expect(await app.sql("SELECT id FROM stint_model_calls")).toEqual([]);
  expect(await app.get("/v1/usage?groupBy=tenant,subject,agent,task,model")).toEqual(before);
});
