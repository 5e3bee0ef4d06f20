import { expect, test } from "vitest";
import { verifyToken } from "../../src/auth/tokens.ts";
import { approvals, auth, chat, chats, createApp, queues, runs, schedules, step, task, wait } from "../../src/index.ts";
import { mockChatAgent, mockTask } from "../../src/testing/index.ts";
import { request } from "../../src/testing/requests.ts";
import { World } from "../../src/testing/world.ts";

const whose = task({ id: "whose", run: (_, { ctx }) => ctx.auth.tenant ?? "nobody's" });
const digest = schedules.task({ id: "digest", run: (_, { ctx }) => ctx.auth.tenant });
const support = chat.agent({
  id: "support",
  run: async ({ auth }) => chat.reply(`${auth.tenant} ${await whose.triggerAndWait().unwrap()}`),
});
const around = { tasks: [whose, digest], agents: [support] };

test("all that a tenant's run starts or makes is the tenant's", async () => {
  const parent = task({
    id: "parent",
    run: async () => ({
      subtask: await whose.triggerAndWait().unwrap(),
      item: (await whose.batchTriggerAndWait([{}])).runs[0].output,
      asked: (await support.ask("Hi")).text,
      chat: (await chats.create({ agent: "support" })).tenant,
      schedule: await schedules.create({ task: "digest", cron: "0 * * * *" }),
      token: await auth.createPublicToken({ scopes: {} }),
    }),
  });
  const app = mockTask(parent, { ...around, auth: { tenant: "acme" } });
  const { output } = await runs.retrieve((await app.trigger()).id);
  expect(output).toMatchObject({
    subtask: "acme",
    item: "acme",
    asked: "acme acme",
    chat: "acme",
    schedule: { tenant: "acme" },
  });
  expect((await verifyToken(output.token)).auth.tenant).toBe("acme");

  await schedules.update(output.schedule.id, { options: { tags: "daily" } });
  await expect(schedules.update(output.schedule.id, { options: { tenant: "globex" } })).rejects.toThrow(
    "never changes",
  );
  await app.advance("61m");
  expect(await runs.retrieve((await app.runs(digest))[0].id)).toMatchObject({ tenant: "acme", output: "acme" });
});

test("hooks, undo, a replay and a fork keep the tenant", async () => {
  const seen = [];
  const failing = task({
    id: "failing",
    retry: { maxAttempts: 1 },
    onFailure: ({ ctx }) => void seen.push(ctx.auth.tenant),
    async run(_, { ctx }) {
      await step("reserve", () => {}, { undo: () => void seen.push(ctx.auth.tenant) });
      throw new Error("No stock");
    },
  });
  const app = mockTask(failing, { replay: false });
  const { id } = await app.trigger(undefined, { tenant: "acme" });
  await app.advance("5s");
  expect(seen).toEqual(["acme", "acme"]);
  for (const copy of [await runs.replay(id), await runs.fork(id, { from: "reserve" })])
    expect((await runs.retrieve(copy.id)).tenant).toBe("acme");
});

test("every turn has its chat's tenant, whoever sends it", async () => {
  const app = mockChatAgent(support, { ...around, auth: { tenant: "acme" } });
  await app.send("Hi");
  await chats.append("test-chat", { text: "From the server", reply: true });
  await app.advance("2s");
  const replies = (await app.messages()).filter(({ role }) => role === "assistant");
  expect(replies.map(({ parts }) => parts.find(({ text }) => text).text)).toEqual(["acme acme", "acme acme"]);
  await expect(chats.create({ id: "test-chat", agent: "support", tenant: "globex" })).rejects.toThrow(
    "another agent, owner or tenant",
  );

  await chats.append("new", { agent: "support", tenant: "globex", text: "Welcome" });
  expect((await chats.retrieve("new")).tenant).toBe("globex");
});

test("a tenant's work cannot name or reach another's", async () => {
  const tenant = "globex";
  const waiting = task({ id: "waiting", run: () => wait.forApproval() });
  let theirs;
  const attempts = {
    trigger: () => whose.trigger(undefined, { tenant }),
    batch: () => whose.batchTrigger([{ options: { tenant } }]),
    token: () => auth.createPublicToken({ scopes: {}, tenant }),
    createChat: () => chats.create({ agent: "support", tenant }),
    ask: () => support.ask("Hi", { tenant }),
    append: () => chats.append("theirs", { text: "Hi" }),
    messages: () => chats.messages("theirs"),
    update: () => chats.update("theirs", { title: "Mine" }),
    rewrite: () => chats.loadTranscript("theirs", []),
    deleteChat: () => chats.delete("theirs"),
    schedule: () => schedules.create({ task: "digest", cron: "0 * * * *", tenant }),
    list: () => runs.list({ tenant }),
    cancel: () => runs.cancel(theirs.id),
    replay: () => runs.replay(theirs.id),
    deleteRun: () => runs.delete(theirs.id),
    answer: () => approvals.answer(theirs.pendingApprovals[0], { approved: true }),
    bulk: () => runs.bulk("cancel", { tenant }),
  };
  const nosy = task({ id: "nosy", run: (name) => step("try", () => attempts[name]().catch(({ code }) => code)) });
  const app = mockTask(nosy, { ...around, tasks: [...around.tasks, waiting], auth: { tenant: "acme" } });
  await chats.create({ id: "theirs", agent: "support", tenant });
  const { id } = await waiting.trigger(undefined, { tenant });
  await app.advance("2s");
  theirs = await runs.retrieve(id);
  for (const name of Object.keys(attempts))
    expect((await runs.retrieve((await app.trigger(name)).id)).output, name).toBe("forbidden");

  await runs.bulk("cancel", { tenant });
  await app.advance("2s");
  expect((await runs.retrieve(id)).status).toBe("CANCELED");
});

test("a chat that only a storage has keeps its tenant, and no tenant's user can claim one by its id", async () => {
  const messages = [{ id: "m", role: "user", parts: [{ type: "text", text: "Hi" }] }];
  const load = async ({ chatId }) => ({ messages, owner: "alice", tenant: chatId === "ours" ? "acme" : undefined });
  const stored = chat.agent({ id: "stored", storage: { load, async save() {} }, run() {} });
  mockTask(whose, { agents: [stored], authenticate: () => ({ subject: "alice", tenant: "globex", role: "admin" }) });
  for (const id of ["ours", "the team's"]) {
    const claiming = request(World.current, "session-of-alice", "/v1/chats", { body: { id, agent: "stored" } });
    await expect(claiming).rejects.toThrow("which has no chat");
  }
  expect((await chats.create({ id: "ours", agent: "stored" })).tenant).toBe("acme");
});

test("the keys of different tenants never meet", async () => {
  const slow = task({
    id: "slow",
    concurrency: { perKey: 1 },
    run: () => step("hang", () => new Promise(() => {}), { timeout: "1h" }),
  });
  const app = mockTask(whose, { tasks: [digest] });
  const tenants = ["acme", "globex", undefined, "acme"];
  const makers = [
    (tenant) => app.trigger(undefined, { tenant, idempotencyKey: "k" }),
    (tenant) => app.trigger(undefined, { tenant, debounce: { key: "k", delay: "1h" } }),
    (tenant) => schedules.create({ task: "digest", cron: "0 0 * * *", deduplicationKey: "k", options: { tenant } }),
  ];
  for (const make of makers) {
    const ids = [];
    for (const tenant of tenants) ids.push((await make(tenant)).id);
    expect(ids.map((id) => ids.indexOf(id))).toEqual([0, 1, 2, 0]);
  }

  const limited = mockTask(slow);
  await queues.pause("slow");
  for (const tenant of tenants) await limited.trigger(undefined, { tenant, concurrencyKey: "k" });
  const { keys } = await queues.retrieve("slow");
  expect(keys.map(({ tenant, key, queued }) => `${tenant} ${key} ${queued}`).sort()).toEqual([
    "acme k 2",
    "globex k 1",
    "undefined k 1",
  ]);
});

test("by default a subject opens 60 chats a minute, and no batch of over 1,000", async () => {
  const app = mockTask(whose, { agents: [support], authenticate: () => ({ subject: "alice", role: "operator" }) });
  const post = (path, body) => World.current.act(() => request(World.current, "session-of-alice", path, { body }));
  const open = (number) => post("/v1/chats", { id: `chat-${number}`, agent: "support" });
  for (let number = 0; number < 60; number++) await open(number);
  await expect(open(60)).rejects.toThrow("at most 60 chats a minute");
  await app.advance("1m");
  await open(60);
  await expect(post("/v1/tasks/whose/batch", { items: Array(1001).fill({}) })).rejects.toThrow(
    "at most 1000 runs a minute",
  );
});

test.each([{ chatsPerMinute: 0 }, { runsPerMinute: "9" }, { chats: 1 }, false])(
  "rateLimits of %j is refused",
  (rateLimits) => {
    expect(() => createApp({ rateLimits })).toThrow("rateLimits");
  },
);
