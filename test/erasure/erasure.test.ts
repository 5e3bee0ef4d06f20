import { describe, expect, test } from "vitest";
import { gate } from "../harness/world.ts";
import { DRIVERS, traceApp } from "../traces/app.ts";

const SLOWLY = { timeout: 60_000, interval: 500 };

describe.each(DRIVERS)("erasure, with the %s trace store", (driver) => {
  const app = traceApp(driver, { SCHEDULED: true });
  const list = async (path) => (await app.get(path)).data;
  const erase = async (whose) => app.run((await app.post("/v1/erasures", whose)).id);
  const status = async (path) => (await app.request("GET", path)).status;
  const tokenOf = (whose) => app.token({ write: { tasks: ["work"] } }, { ...whose, expiresIn: "365d" });

  async function receiptOf(erasure) {
    await expect.poll(async () => (await erasure.read()).finishedAt, SLOWLY).not.toBeNull();
    const { output, error } = await erasure.read();
    expect(error).toBeFalsy();
    return output;
  }

  /** The rows that hold this text, in any object or in the store. */
  async function rowsWith(text) {
    const inStore = app.sqld && (await app.dump()).split("},{").filter((row) => row.includes(text));
    return [...app.runtime.rowsWith(text), ...(inStore ?? [])];
  }

  async function start(whose, actions, scope = crypto.randomUUID()) {
    const { id } = await app.post("/v1/tasks/work/trigger", { payload: { scope, actions } }, await tokenOf(whose));
    return app.run(id, scope);
  }

  async function converse({ tenant, subject }, words, id = crypto.randomUUID()) {
    app.world.script(id, { text: `Noted: ${words}` });
    await app.post("/v1/chats", { id, agent: "support", tenant, owner: subject, title: words, tags: [words] });
    await app.post(`/v1/chats/${id}/messages`, { text: words, reply: true });
    return `/v1/chats/${id}`;
  }

  /** One of everything, with these words in it. */
  async function populate(whose, words) {
    const chat = await converse(whose, words);
    const done = await start(whose, [
      ["log", words],
      ["token", words],
      ["child", [["log", words]]],
    ]);
    const failed = await start(whose, [["fail", words]]);
    const asking = await start(whose, [["approval", { words }]]);
    await Promise.all([
      done.until("COMPLETED"),
      failed.until("FAILED"),
      asking.until("WAITING"),
      app.traced({ path: chat }),
    ]);
    const messageId = (await list(`${chat}/messages`)).at(-1).id;
    const rated = { body: { rating: "down", comment: words } };
    expect((await app.request("PUT", `${chat}/messages/${messageId}/feedback`, rated)).status).toBe(200);
    for (const from of [{ runId: done.id }, { chatId: chat.split("/").at(-1), messageId }])
      await app.post("/v1/datasets/saved/save", { from });
    await app.post("/v1/schedules", { task: "report", cron: "0 3 1 1 *", tenant: whose.tenant, externalId: words });
    await Promise.all([done, failed].map((run) => app.traced(run)));
    return { chat, done, asking };
  }

  test("a tenant's words are in no row, after a SIGKILL in the middle, and another tenant's are whole", async () => {
    const hook = { type: "webhook", name: "down", url: `${app.world.url}/nowhere`, events: ["run.failed"] };
    const { id: destination } = await app.post("/v1/alerts/destinations", hook);
    const acme = { tenant: "acme", subject: "ann" };
    const [, kept] = await Promise.all([
      populate(acme, "quokka"),
      populate({ tenant: "globex", subject: "ann" }, "wombat"),
    ]);
    const undoing = await start(acme, [
      ["undoable", "quokka"],
      ["wait", "1d"],
    ]);
    await undoing.until("WAITING");
    const trials = { target: { task: "other" }, dataset: "saved", scorers: ["exact-match"] };
    const { id: evalId } = await app.post("/v1/evals", trials);
    await expect.poll(async () => (await app.get(`/v1/evals/${evalId}`)).status, SLOWLY).toBe("completed");
    const held = async () => (await rowsWith("quokka")).filter((row) => row.includes('"examples"'));
    await expect.poll(held, SLOWLY).not.toEqual([]);
    const others = () =>
      Promise.all(
        [
          `${kept.chat}/messages`,
          `${kept.chat}/trace`,
          `${kept.done.path}/trace`,
          kept.asking.path,
          "/v1/schedules?tenant=globex",
        ].map((path) => app.get(path)),
      );
    const before = await others();

    // It cannot end while a run is undoing its steps, so the kill lands in the middle.
    const undo = gate();
    app.world.plan(undoing.scope, "undo quokka", undo);
    const erasure = await erase({ tenant: "acme" });
    await expect.poll(() => undoing.names()).toEqual(["undo quokka"]);
    const meanwhile = await start(acme, [["approval", "quokka"]]);
    await app.crash();
    undo.open();

    // If the kill delays its listing, the last run erases itself, and is not counted.
    const runs = expect.toBeOneOf([5, 6]);
    expect(await receiptOf(erasure)).toEqual({
      erased: expect.objectContaining({
        chats: 1,
        runs,
        schedules: 1,
        datasetCases: 2,
        evalCases: 2,
        alerts: expect.any(Number),
      }),
      upTo: expect.any(String),
    });
    await expect.poll(() => rowsWith("quokka"), SLOWLY).toEqual([]);
    expect(await status(meanwhile.path)).toBe(404);
    expect(undoing.names()).toEqual(["undo quokka", "undo quokka"]);
    expect(await others()).toEqual(before);
    expect(await list("/v1/datasets/saved/cases")).toHaveLength(2);
    const results = await list(`/v1/evals/${evalId}/results`);
    expect(results.map((result) => JSON.stringify(result).includes("wombat")).sort()).toEqual([
      false,
      false,
      true,
      true,
    ]);
    expect(await list("/v1/audit?action=erasure")).toMatchObject([{ target: erasure.id, details: { tenant: "acme" } }]);
    await app.request("DELETE", `/v1/alerts/destinations/${destination}`);
  }, 240_000);

  test("a subject goes in one tenant or in all, and their name stays nowhere", async () => {
    const subject = "bea@example.com";
    const [first, second, colleague] = await Promise.all([
      converse({ tenant: "initech", subject }, "numbat", `${subject}-1`.replace("@", "_")),
      converse({ tenant: "hooli", subject }, "numbat"),
      converse({ tenant: "initech", subject: "cy" }, "bilby"),
    ]);
    await Promise.all([first, second, colleague].map((path) => app.traced({ path })));
    await app.traced(await start({ tenant: "hooli", subject }, [["log", "numbat"]]));
    // As 0.1.0 saved it, naming only its chat.
    const older = { input: "numbat", metadata: { chatId: second.split("/").at(-1) } };
    await app.post("/v1/datasets/older/cases", { cases: [older] });
    const statuses = () => Promise.all([first, second, colleague].map(status));

    expect((await receiptOf(await erase({ tenant: "initech", subject }))).erased).toMatchObject({ chats: 1 });
    expect(await statuses()).toEqual([404, 200, 200]);
    const erasure = await erase({ subject });
    await receiptOf(erasure);
    expect(await statuses()).toEqual([404, 404, 200]);
    await expect.poll(() => rowsWith(subject), SLOWLY).toEqual([]);
    expect(await rowsWith("numbat")).toEqual([]);
    expect(JSON.stringify(await erasure.spans())).not.toMatch(/bea[@_]/);

    // What they start afterwards is theirs to keep.
    const later = await converse({ subject }, "numbat");
    await app.traced({ path: later });
    expect(await status(later)).toBe(200);
  }, 240_000);

  test.runIf(driver === "libSQL")(
    "it sits out an outage of the store, and catches what is listed after it ends",
    async () => {
      const whose = { tenant: "umbrella", subject: "di" };
      const listed = await start(whose, [["log", "dingo"]]);
      await app.traced(listed);
      const { send } = app.wire;
      app.wire.send = () => Promise.reject(new Error("Down."));
      const late = await start(whose, [["approval", "dingo"]]);
      const lateChat = await converse(whose, "dingo");
      const erasure = await erase({ tenant: "umbrella" });
      await erasure.until("WAITING"); // to try a step again

      // The store is back, but those two are still backing off.
      const isLate = ({ body }) => body.includes(late.id) || body.includes(lateChat.split("/").at(-1));
      app.wire.send = (request) => (isLate(request) ? Promise.reject(new Error("Down.")) : send(request));
      expect((await receiptOf(erasure)).erased).toMatchObject({ runs: 1, chats: 0 });
      expect(await status(late.path)).toBe(200);

      app.wire.send = send;
      await app.advance(300_000, late.address, `chat:${lateChat.split("/").at(-1)}`);
      await expect.poll(() => rowsWith("dingo"), SLOWLY).toEqual([]);
    },
    240_000,
  );

  test.runIf(driver === "embedded")(
    "it takes an admin and a name, and a resend finds the first",
    async () => {
      const send = (body, options) => app.request("POST", "/v1/erasures", { body, ...options });
      for (const [body, named] of [
        [{}, "Give a tenant, a subject, or both"],
        [{ tenant: " " }, "tenant"],
        [{ tenant: "x".repeat(129) }, "tenant"],
        [{ tenant: "acme", owner: "ann" }, "owner"],
      ])
        expect(await send(body)).toMatchObject({
          status: 400,
          body: { error: { message: expect.stringContaining(named) } },
        });
      const { key } = await app.post("/v1/keys", { name: "ops", role: "operator" });
      for (const token of [key, await tokenOf({ tenant: "acme" })])
        expect((await send({ tenant: "acme" }, { token })).status).toBe(403);

      const keyed = async () => (await send({ tenant: "nobody" }, { headers: { "idempotency-key": "once" } })).body.id;
      expect(await keyed()).toBe(await keyed());
      const { id } = await app.call("erasures.create", { subject: "nobody" });
      expect((await receiptOf(app.run(id))).erased).toEqual({ chats: 0, runs: 0 });
    },
    240_000,
  );
});
