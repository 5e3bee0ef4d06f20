import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { createClient } from "../../src/client/index.ts";
import { SECRET, sharedApp } from "../harness/app.ts";
import { loseAnswer, Network } from "../harness/network.ts";
import { textOf, userMessage } from "../harness/stock-client.ts";
import { callTool } from "../harness/world.ts";

const app = sharedApp({ bindings: { SCHEDULES: { created: null } } });

/** Routes that the client has no method for, and why. */
const ELSEWHERE = [
  "POST /v1/agents/{agent}/chat", // the stock SSE transport's. Ours sends over the socket
  "GET /v1/agents/{agent}/chat/{chatId}/stream",
  "GET /v1/agents/{agent}/chat/{chatId}/ws", // StintChatTransport and useStintChat
  "GET /v1/runs/{id}/ws", // the same events as /events
  "POST /v1/waitpoints/{id}/callback/{secret}", // for a third party, which has only the URL
  "GET /v1/auth/link", // a browser is sent to these three
  "GET /v1/auth/login",
  "GET /v1/auth/callback",
];

test("the client's types are those of today's routes", async () => {
  await expect(promisify(execFile)(process.execPath, ["scripts/api-types.ts", "--check"])).resolves.toBeDefined();
});

test("every route in the OpenAPI document has a method, and each method works", async () => {
  const network = new Network();
  const client = createClient({ baseUrl: app.url, token: SECRET, ...network.options });
  await useCatalog(client);
  await useAccess(client);
  await useRuns(client);
  await useChats(client, network);
  await useOperations(client);
  await useTraces(client);
  await useAlerts(client);
  await usePrompts(client);
  await useEvals(client);

  const { paths } = await app.get("/v1/openapi.json");
  const routes = Object.entries(paths).flatMap(([path, methods]) =>
    Object.keys(methods).map((method) => `${method.toUpperCase()} ${path}`),
  );
  const isUsed = (route) => network.requests.some((made) => made.match(`^${route.replace(/\{\w+\}/g, "[^/]+")}$`));
  expect(routes.filter((route) => !isUsed(route)).sort()).toEqual(ELSEWHERE.toSorted());
});

async function useAccess({ auth, keys, audit }) {
  const { id, key } = await keys.create({ name: "ci", role: "viewer" });
  expect(await auth.me()).toMatchObject({ kind: "secret", role: "admin" });
  expect(await auth.methods()).toEqual({ sso: false });
  expect(await auth.signIn(key)).toMatchObject({ name: "ci", role: "viewer" });
  expect(await auth.signOut()).toEqual({ signedOut: true });
  expect((await auth.createLink({ next: "/here" })).url).toContain(`${app.url}/v1/auth/link?`);
  expect(auth.loginUrl("/here")).toBe(`${app.url}/v1/auth/login?next=%2Fhere`);
  expect([await keys.revoke(id)]).toEqual((await keys.list()).data);
  expect(await Array.fromAsync(audit.list({ target: id, limit: 1 }))).toHaveLength(2);
}

async function useCatalog({ agents, tasks }) {
  expect((await agents.list()).data).toContainEqual({ id: "plain", description: null, clientDataSchema: null });
  const { data } = await tasks.list();
  expect(data.find(({ id }) => id === "created")).toMatchObject({ scheduled: true, version: 1 });
  expect(data.find(({ id }) => id === "research")).toMatchObject({
    scheduled: false,
    payloadSchema: { type: "object" },
  });
  expect(data.filter(({ id }) => id.startsWith("$"))).toEqual([]);
}

async function useRuns({ erasures, tasks, runs, approvals }) {
  const delayed = await tasks.trigger("echo", "late", { delay: new Date(Date.now() + 3_600_000) });
  expect(await runs.reschedule(delayed.id, { delay: "2h" })).toMatchObject({ status: "DELAYED" });
  expect(await runs.cancel(delayed.id)).toMatchObject({ status: "CANCELED" });
  await runs.retry(delayed.id);
  await expect(runs.resume(delayed.id)).rejects.toMatchObject({ code: "run_conflict" });
  expect((await runs.journal(delayed.id)).data).toEqual([]);
  expect(await runs.wait(await runs.replay(delayed.id))).toMatchObject({ output: "late" });

  const scope = crypto.randomUUID();
  const batch = await tasks.batchTrigger("script", [{ payload: { scope, actions: [["approval", { name: "ship" }]] } }]);
  const [asking] = batch.runs;
  await expect.poll(async () => (await approvals.list({ runId: asking.id })).data).toHaveLength(1);
  const [approval] = (await runs.retrieve(asking)).pendingApprovals;
  expect(await approvals.answer(approval, { approved: true })).toMatchObject({ status: "approved" });
  await runs.delete((await runs.fork(asking.id, { from: "ship" })).id);
  await expect.poll(() => Array.fromAsync(runs.trace(asking.id, { limit: 1 }))).toMatchObject([{ kind: "run" }, {}]);
  await expect.poll(async () => (await runs.list({ task: "script" })).data).toMatchObject([asking]);
  expect(await tasks.versions()).toContainEqual(expect.objectContaining({ task: "echo", deployed: true }));

  const bulk = await runs.bulk({ action: "cancel", filter: { ids: [delayed.id] } });
  expect(await runs.wait(bulk)).toMatchObject({ output: { matched: 1 } });
  expect(await erasures.create({ tenant: "nobody" })).toMatchObject({ id: expect.stringMatching(/^run_/) });
  expect(await runs.delete(delayed.id)).toEqual({ id: delayed.id, finishing: [], unchecked: 0 });
}

async function useChats({ chats, approvals }, network) {
  const expiresAt = new Date("2030-01-01T00:00:00Z");
  const { id } = await chats.create({ agent: "support", tags: ["vip"], expiresAt });
  expect(await chats.update(id, { title: "Tent" })).toMatchObject({
    title: "Tent",
    expiresAt: expiresAt.toISOString(),
  });
  const texts = async () => (await Array.fromAsync(chats.messages(id, { limit: 2 }))).map(textOf);

  app.world.script(id, "1", "2", callTool("refund", { amount: 5 }), callTool("refund", { amount: 5 }));
  await chats.loadTranscript(id, [userMessage("old", "old")]);
  expect(await chats.append(id, { text: "a", wait: true })).toMatchObject({ text: "1" });
  // These two are retried, under an id and a key that the client made.
  network.plan(loseAnswer);
  await chats.append(id, { text: "b", wait: true });
  expect(await texts()).toEqual(["2", "b", "1", "a", "old"]);
  const messageId = (await chats.messages(id)).data.at(-1).id;
  network.plan(loseAnswer);
  await chats.act(id, { type: "undo", messageId });
  await chats.changeHistory(id, [{ op: "remove", id: "old" }]);
  expect((await chats.messages(id)).data.map(textOf)).toEqual(["a", "1"]);

  await chats.append(id, { text: "Refund", reply: true });
  await expect.poll(() => chats.retrieve(id)).toMatchObject({ status: "waiting" });
  const [approval] = (await chats.retrieve(id)).pendingApprovals;
  expect(await approvals.answer(approval, { approved: false })).toMatchObject({ status: "denied" });
  expect(await chats.stop(id)).toMatchObject({ status: "idle" });
  await expect.poll(async () => (await chats.trace(id)).data.map(({ kind }) => kind)).toContain("llm");
  await expect.poll(async () => (await chats.cost(id)).total.calls).toBeGreaterThan(2);
  await expect.poll(() => Array.fromAsync(chats.list({ tag: "vip" }))).toMatchObject([{ id }]);
  expect(await chats.close(id)).toMatchObject({ status: "closed" });
  await chats.delete(id);
  await expect(chats.retrieve(id)).rejects.toMatchObject({ code: "chat_not_found" });
}

async function useOperations({ schedules, queues, wait, auth, runs }) {
  const { id } = await schedules.create({ task: "created", cron: "0 9 1 1 *" });
  const { times, ...spec } = await schedules.preview({ cron: " 0  9 1 1 * ", timezone: "asia/tokyo" });
  expect(spec).toEqual({ cron: "0 9 1 1 *", timezone: "Asia/Tokyo" });
  const year = Number(times[0].slice(0, 4));
  expect(times).toEqual([0, 1, 2, 3, 4].map((later) => `${year + later}-01-01T00:00:00.000Z`));
  await expect(schedules.preview({ cron: "0 9 31 2 *" })).rejects.toMatchObject({ code: "invalid_cron" });
  await schedules.update(id, { active: false });
  expect(await schedules.retrieve(id)).toMatchObject({ active: false });
  expect(await Array.fromAsync(schedules.list())).toMatchObject([{ id }]);
  expect(await runs.wait(await schedules.run(id))).toMatchObject({ status: "COMPLETED" });
  expect(await schedules.delete(id)).toEqual({ id });

  expect((await queues.list()).data.map(({ name }) => name)).toContain("single");
  expect(await queues.pause("single")).toMatchObject({ paused: true });
  expect(await queues.resume("single")).toMatchObject({ paused: false });
  await queues.override("single", { concurrency: { total: 7 } });
  expect(await queues.retrieve("single")).toMatchObject({ concurrency: { total: 7 } });
  expect(await queues.override("single", null)).toMatchObject({ overridden: false });

  expect(await wait.completeToken((await wait.createToken()).id, 1)).toMatchObject({ status: "COMPLETED" });
  const token = await auth.createPublicToken({ scopes: { write: { tasks: ["echo"] } } });
  expect(await createClient({ baseUrl: app.url, token }).tasks.trigger("echo", 1)).toHaveProperty("id");
}

async function useTraces({ tasks, runs, traces, usage, errors }) {
  const actions = [
    ["log", "Checking stock"],
    ["refuse", "None left."],
  ];
  const { id } = await runs.wait(await tasks.trigger("script", { actions }));
  await expect.poll(async () => (await errors.list()).data).toMatchObject([{ message: "None left." }]);
  const [{ fingerprint }] = (await errors.list()).data;
  expect(await Array.fromAsync(errors.failures(fingerprint))).toMatchObject([{ runId: id }]);
  await errors.update(fingerprint, { status: "resolved" });
  expect(await errors.retrieve(fingerprint)).toMatchObject({ status: "resolved", count: 1 });

  expect(await runs.cost(id)).toMatchObject({ total: { calls: 0, cost: 0 } });
  expect(await Array.fromAsync(traces.logs({ q: "stock" }))).toMatchObject([{ runId: id }]);
  const [{ from, fields }] = (await traces.fields()).data;
  expect([from, fields]).toEqual(["runs", expect.arrayContaining([{ name: "durationMs", type: "number" }])]);
  expect((await traces.query({ from: "runs", where: { id } })).data).toEqual([{ count: 1 }]);
  expect(await traces.csv({ from: "runs", where: { id } })).toBe("count\r\n1\r\n");
  expect(await usage.query({ tenant: "nobody" })).toMatchObject({ data: [{ calls: 0 }] });
  expect(await usage.csv({ tenant: "nobody", groupBy: ["day", "model"] })).toMatch(/^day,model,calls,/);
  expect(await traces.health()).toMatchObject({ traceStore: { reachable: true } });
}

async function useAlerts({ alerts }) {
  const { id } = await alerts.create({ type: "webhook", name: "Ops", url: `${app.url}/nowhere`, enabled: false });
  await alerts.update(id, { name: "On call" });
  expect(await alerts.retrieve(id)).toMatchObject({ name: "On call" });
  expect(await Array.fromAsync(alerts.list())).toMatchObject([{ id }]);
  expect(await alerts.test(id)).toMatchObject({ ok: false });
  expect((await alerts.rotateSecret(id)).secret).toMatch(/^whsec_/);
  expect(await alerts.delete(id)).toEqual({ id });
}

async function usePrompts({ prompts }) {
  expect((await prompts.list()).data).toMatchObject([{ id: "greeting" }]);
  await prompts.override("greeting", { content: "Yo {{name}}" });
  expect(await prompts.retrieve("greeting")).toMatchObject({ override: { version: 2 } });
  expect(await prompts.preview("greeting", { variables: { name: "A" } })).toMatchObject({ text: "Yo A" });
  expect(await prompts.version("greeting", 1)).toMatchObject({ source: "code" });
  expect((await prompts.versions("greeting")).data).toHaveLength(2);
  expect((await prompts.history("greeting")).data).toHaveLength(2);
  expect(await prompts.stats("greeting")).toEqual({ data: [] });
  expect(await prompts.removeOverride("greeting")).toMatchObject({ override: null });
}

async function useEvals({ evals, datasets, scores, chats }) {
  const { id: chatId } = await chats.create({ agent: "support" });
  app.world.script(chatId, "Hello.");
  const { replyId: messageId } = await chats.append(chatId, { text: "Hi", wait: true });
  await chats.setFeedback(chatId, messageId, { rating: "up" });
  expect((await chats.feedback(chatId)).data).toMatchObject([{ messageId, rating: "up" }]);
  expect(await chats.removeFeedback(chatId, messageId)).toMatchObject({ rating: null });

  await datasets.upload("words", Buffer.from("\uFEFFid,input,expected\na,é,é", "utf16le"));
  await datasets.add("words", [{ id: "b", input: "b", expected: "c" }]);
  expect(await datasets.save("words", { from: { chatId, messageId } })).toMatchObject({ input: "Hi" });
  await datasets.removeCase("words", messageId);
  expect(await Array.fromAsync(datasets.cases("words", { limit: 1 }))).toMatchObject([{ input: "é" }, { id: "b" }]);
  expect((await datasets.list()).data).toEqual([await datasets.retrieve("words")]);

  expect(await evals.definitions()).toEqual({ data: [] });
  const { id } = await evals.start({ target: { task: "echo" }, dataset: "words", scorers: ["exact-match"] });
  expect(await evals.wait(id)).toMatchObject({ status: "completed", scores: [{ mean: 0.5 }] });
  expect(await Array.fromAsync(evals.results(id, { limit: 1 }))).toHaveLength(2);
  expect((await scores.list({ origin: "eval" })).data).toHaveLength(2);
  expect((await evals.list()).data).toEqual([await evals.cancel(id)]);
  expect([await evals.delete(id), await datasets.delete("words")]).toEqual([{ id }, { id: "words" }]);
}
