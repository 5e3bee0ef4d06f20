// What a team manages through the API: a resend acts once, what is typed means what it says, and the figures are true.
import { beforeAll, describe, expect, test } from "vitest";
import { createClient } from "../../src/client/client.ts";
import { receiver } from "../alerts/receiver.ts";
import { SECRET, sharedApp } from "../harness/app.ts";
import { bundle } from "../harness/bundle.ts";

const script = ".cache/test/managing.js";
beforeAll(() => bundle("test/dashboard/worker.ts", script));
const app = sharedApp({ script });
const outside = receiver();
const connect = (options) => createClient({ baseUrl: `${app.url}/ops`, token: SECRET, ...options });
const shop = (changes = {}) => app.post("/outside", changes);
const schedule = { task: "usage-report", cron: "0 3 1 1 *" };
const once = { idempotencyKey: "same" };
let stint;
let run;
let hook;

beforeAll(async () => {
  stint = connect();
  run = await stint.tasks.trigger("sync-inventory", {});
  await stint.runs.wait(run);
  hook = await stint.alerts.create({ type: "webhook", name: "Shared", url: outside.url("/shared"), enabled: false });
});

describe("a resend", () => {
  /** Each request reaches the app twice at once, both answers are lost, and the client tries again. */
  async function thrice(call) {
    const answers = [];
    async function fetchBadly(url, init) {
      const responses = await Promise.all(Array.from({ length: answers.length ? 1 : 2 }, () => fetch(url, init)));
      for (const response of responses) answers.push(await response.clone().json());
      if (answers.length < 3) throw new TypeError("fetch failed");
      return responses[0];
    }
    await call(connect({ fetch: fetchBadly }));
    return answers.map(({ id, key, secret, runs, error }) => ({ id: id ?? runs?.[0].id, key, secret, error }));
  }

  test.each(
    Object.entries({
      schedule: (client) => client.schedules.create(schedule),
      key: (client) => client.keys.create({ name: "resent", role: "viewer" }),
      destination: (client) => client.alerts.create({ type: "webhook", name: "Resent", url: outside.url("/resent") }),
      secret: (client) => client.alerts.rotateSecret(hook.id),
      run: (client) => client.tasks.trigger("sync-inventory", {}),
      batch: (client) => client.tasks.batchTrigger("sync-inventory", [{ payload: {} }]),
      replay: (client) => client.runs.replay(run.id),
      fork: (client) => client.runs.fork(run.id, { from: "page-2" }),
      "bulk action": (client) => client.runs.bulk({ action: "replay", filter: { ids: [run.id] } }),
      eval: (client) => client.evals.start({ eval: "support" }),
      chat: (client) => client.chats.create({ agent: "support" }),
      waitpoint: (client) => client.wait.createToken(),
    }),
  )("makes one %s", async (_, call) => {
    const [first, ...others] = await thrice(call);
    expect(first).toMatchObject({ id: expect.any(String) });
    expect(first.error ?? null).toBe(null);
    expect(others).toEqual([first, first]);
  });

  test("does a run's work once, and sends one test", async () => {
    const [{ id }] = await thrice((client) => client.tasks.trigger("fulfil-order", { orderId: "resent" }));
    await stint.runs.wait(id);
    expect((await shop()).effects.filter((name) => name === "charge resent")).toHaveLength(1);
    await thrice((client) => client.alerts.test(hook.id));
    expect(outside.bodies("/shared")).toMatchObject([{ type: "test" }]);
  });

  test("makes one prompt version, and one case", async () => {
    await thrice((client) => client.prompts.override("receipt", { content: "Thanks for {{orderId}}." }));
    expect((await stint.prompts.history("receipt")).data.map(({ action }) => action)).toEqual([
      "overridden",
      "deployed",
    ]);
    await thrice((client) => client.datasets.add("resent", [{ input: "Hello" }]));
    await thrice((client) => client.datasets.save("resent", { from: { runId: run.id } }));
    expect((await stint.datasets.cases(" resent ")).data).toHaveLength(2);
  });

  test("undoes no later change, and brings back nothing that was deleted", async () => {
    const destination = { type: "slack", name: "Brief", url: outside.url("/brief") };
    for (const [group, body, change] of [
      [stint.schedules, schedule, { cron: "0 4 1 1 *" }],
      [stint.alerts, destination, { name: "Renamed" }],
    ]) {
      const { id } = await group.create(body, once);
      await group.update(id, change);
      expect(await group.create(body, once)).toMatchObject({ id, ...change });
      await group.delete(id);
      await expect(group.create(body, once)).rejects.toThrow(/was deleted at/);
      await expect(group.retrieve(id)).rejects.toMatchObject({ status: 404, message: /was deleted at/ });
    }
  });

  test("is only the same request, from the same caller", async () => {
    const tokens = ["ana", "bo"].map((subject) =>
      stint.auth.createPublicToken({ subject, scopes: { write: { tasks: ["sync-inventory"] } } }),
    );
    const start = async (token, steps) => {
      const call = connect({ token: await token }).tasks.batchTrigger("sync-inventory", [{ payload: { steps } }], once);
      return (await call).runs[0].id;
    };
    const ids = await Promise.all([start(tokens[0], 0), start(tokens[0], 0), start(tokens[0], 1), start(tokens[1], 0)]);
    expect(ids.map((id) => ids.indexOf(id))).toEqual([0, 0, 2, 3]);
  });
});

describe("what is typed", () => {
  test('"3M" is never three minutes', async () => {
    const { id } = await stint.schedules.create(schedule);
    for (const call of [
      () => stint.keys.create({ name: "quarter", role: "viewer", expiresIn: "3M" }),
      () => stint.auth.createPublicToken({ scopes: {}, expiresIn: "3M" }),
      () => stint.schedules.update(id, { jitter: "3M" }),
      () => stint.tasks.trigger("sync-inventory", {}, { delay: "3M" }),
      () => stint.traces.logs({ since: "3M" }),
    ])
      await expect(async () => call()).rejects.toMatchObject({ status: 400, message: expect.stringContaining('"3M"') });
    expect(await stint.traces.logs({ since: "3m AGO" })).toHaveProperty("data");
  });

  test("spaces change nothing, and an emptied setting is cleared", async () => {
    const settings = { externalId: " acme ", timezone: " Asia/Tokyo ", jitter: " 5m ", options: { tags: ["a"] } };
    const made = await stint.schedules.create({
      ...schedule,
      ...settings,
      task: " usage-report ",
      deduplicationKey: " a ",
    });
    expect(made).toMatchObject({ task: "usage-report", externalId: "acme", timezone: "Asia/Tokyo", jitterMs: 300_000 });
    expect((await stint.schedules.create({ ...schedule, ...settings, deduplicationKey: "a" })).id).toBe(made.id);
    expect((await stint.schedules.list({ externalId: "acme " })).data).toMatchObject([{ id: made.id }]);

    const cleared = await stint.schedules.update(` ${made.id} `, {
      externalId: " ",
      timezone: "",
      jitter: null,
      options: null,
    });
    expect([cleared.externalId, cleared.timezone, cleared.jitterMs, cleared.options]).toEqual([null, "UTC", 0, {}]);

    await stint.keys.create({ name: " spaced ", role: "viewer" });
    await expect(stint.keys.create({ name: "spaced", role: "viewer" })).rejects.toMatchObject({ code: "key_conflict" });
    expect((await stint.runs.retrieve(` ${run.id} `)).id).toBe(run.id);
  });

  test("a change made from an old revision is refused, unless it is a resend or only a pause came between", async () => {
    for (const [group, { id, revision }, pause, mine, theirs] of [
      [
        stint.schedules,
        await stint.schedules.create(schedule),
        { active: false },
        { externalId: "a" },
        { externalId: "b" },
      ],
      [stint.alerts, hook, { enabled: false }, { tags: ["a"] }, { tags: ["b"] }],
    ]) {
      await group.update(id, pause);
      for (const _ of [1, 2]) await group.update(id, { ...theirs, ifRevision: revision });
      await expect(group.update(id, { ...mine, ifRevision: revision })).rejects.toMatchObject({ status: 409 });
      expect(await group.retrieve(id)).toMatchObject({ ...theirs, revision: revision + 1 });
    }
  });
});

test('"run now" starts one run, which is the schedule\'s last, and moves none of its times', async () => {
  const { id, nextRun } = await stint.schedules.create(schedule);
  const started = await stint.schedules.run(id, once);
  expect((await stint.schedules.run(id, once)).id).toBe(started.id);
  const { createdAt } = await stint.runs.retrieve(started);
  expect(await stint.schedules.retrieve(id)).toMatchObject({ lastRun: createdAt, nextRun });
});

test("the audit log is searched by any words, and a name finds all that happened to its owner", async () => {
  const { id } = await stint.keys.create({ name: "Night 100%_shift", role: "approver" });
  await stint.keys.revoke(id);
  const actions = async (q, filter) => (await stint.audit.list({ q, ...filter })).data.map(({ action }) => action);
  expect(await actions(" NIGHT  0%_s ")).toEqual(["key.revoke", "key.create"]);
  expect(await actions(id.slice(0, 12))).toEqual(["key.revoke", "key.create"]);
  expect(await actions("night approver")).toEqual(["key.create"]);
  expect(await actions("night", { action: "key.revoke" })).toEqual(["key.revoke"]);
  expect(await actions(`n_ght ${"x".repeat(200)}`)).toEqual([]);
  await expect(actions("a ".repeat(11))).rejects.toThrow("at most 10 words");
});

test("an alert links to its run or chat, with nothing configured", async () => {
  const events = ["run.failed", "approval.pending"];
  await stint.alerts.create({ type: "webhook", name: "Links", url: outside.url("/links"), events });
  await stint.alerts.create({ type: "slack", name: "Links", url: outside.url("/slack"), events });
  const failed = await stint.tasks.trigger("sync-inventory", { broken: "No supplier" });
  await stint.chats.create({ agent: "support", id: "a|b>" });
  await stint.chats.append("a|b>", { text: "Please refund order 1042", reply: true });
  const links = [`runs/${failed.id}`, "sessions/a%7Cb%3E"].map((page) => `${app.url}/ops/dashboard/${page}`);
  const urls = () => outside.bodies("/links").flatMap(({ data }) => data.incidents.map(({ url }) => url));
  await expect.poll(() => urls().sort()).toEqual(links);
  for (const link of links) await expect.poll(() => JSON.stringify(outside.bodies("/slack"))).toContain(`<${link}|`);
});

test("a key is shown to a resend for an hour, across a crash, and is nowhere in storage", async () => {
  const create = (name) => stint.keys.create({ name, role: "viewer" }, once);
  const [kept, revoked] = [await create("kept"), await create("revoked")];
  await app.crash();
  expect(await create("kept")).toEqual(kept);
  expect((await connect({ token: kept.key }).auth.me()).name).toBe("kept");
  expect([app.runtime.stores(kept.id), app.runtime.stores(kept.key.slice(-32))]).toEqual([true, false]);

  await stint.keys.revoke(revoked.id);
  await expect(create("revoked")).rejects.toThrow("not shown again");
  await shop({ skew: 3_600_000 });
  await expect(create("kept")).rejects.toThrow("not shown again");
});
