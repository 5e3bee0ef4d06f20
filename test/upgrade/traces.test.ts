import { createClient } from "@libsql/client/web";
import { expect } from "vitest";
import { textOf, userMessage } from "../harness/stock-client.ts";
import { billed, callTool } from "../harness/world.ts";
import { remember } from "./settings.ts";
import { acrossUpgrade } from "./upgrade.ts";

const BILL = billed("gpt-4o", { prompt_tokens: 1000, completion_tokens: 100 });
const COST = 0.0035;

const outline = async (owner) => (await owner.spans()).map(({ kind, status }) => `${kind} ${status}`);

const traces = {
  async "a chat that had no title, which is found by its first message"(app) {
    const chat = await app.chat([["Soon."]]);
    await chat.send({ messages: [userMessage("When does my kayak come?")] });
    await expect
      .poll(async () => (await app.get("/v1/chats")).data.find(({ id }) => id === chat.id)?.status)
      .toBe("idle");

    return async () => {
      expect((await app.get("/v1/chats?q=kayak")).data).toMatchObject([
        { id: chat.id, title: "When does my kayak come?" },
      ]);
    };
  },

  async "a chat's trace and cost, which its next turn adds to"(app) {
    const chat = await app.chat([
      [callTool("lookup"), BILL],
      ["Found.", BILL],
      ["Welcome.", BILL],
    ]);
    await chat.send({ messages: [userMessage("Where?")] });
    const first = ["turn ok", "llm ok", "tool ok", "llm ok"];
    await expect.poll(() => outline(chat)).toEqual(first);
    const unchanged = await remember(app, `${chat.path}/trace`, `${chat.path}/cost`);

    return async () => {
      await unchanged();
      await chat.send({ messages: [userMessage("Thanks")] });
      await expect.poll(() => outline(chat)).toEqual([...first, "turn ok", "llm ok"]);
      expect((await app.get(`${chat.path}/cost`)).total).toMatchObject({ calls: 3, cost: expect.closeTo(3 * COST, 9) });
      const { data } = await app.get("/v1/usage?subject=alice&groupBy=model");
      // 0.1.0 named a call after the model that was asked for, which here is the chat's id.
      expect(data).toContainEqual(expect.objectContaining({ model: chat.id, calls: 2, cost: 2 * COST }));
      expect(data).toContainEqual(expect.objectContaining({ model: "gpt-4o", calls: 1, cost: COST }));
      expect((await app.get("/v1/chats?agent=support")).data.map(({ id }) => id)).toContain(chat.id);
    };
  },

  async "the open trace of a run that waits, whose replay adds no span, log line or cost"(app) {
    const scope = crypto.randomUUID();
    app.world.script(scope, ["Drafted.", BILL]);
    const actions = [
      ["log", "drafting now"],
      ["model", "generateText"],
      ["wait", "1h"],
      ["step", "send"],
    ];
    const run = await app.script(actions, { task: "work", scope });
    await expect.poll(() => outline(run)).toEqual(["run running", "log ok", "llm ok", "wait running"]);

    return async () => {
      await app.advance(3_600_000, run.address);
      await expect.poll(() => outline(run)).toEqual(["run ok", "log ok", "llm ok", "wait ok", "step ok"]);
      expect((await app.get(`${run.path}/cost`)).total).toMatchObject({ calls: 1, cost: expect.closeTo(COST, 9) });
      expect((await app.get("/v1/logs?q=drafting")).data).toHaveLength(1);
    };
  },

  async "an error, which counts on under its fingerprint, and a run that is then erased"(app) {
    const fail = () => app.script([["throw", "plain"]], { task: "work" });
    const errors = async () => (await app.get("/v1/errors?task=work")).data;
    const run = await fail();
    await expect.poll(errors).toMatchObject([{ count: 1 }]);
    const [{ fingerprint }] = await errors();

    return async () => {
      await fail();
      await expect.poll(errors).toMatchObject([{ fingerprint, count: 2 }]);
      const failed = async () => (await app.get("/v1/runs?status=FAILED")).data.map(({ id }) => id);
      expect(await failed()).toContain(run.id);
      await app.request("DELETE", run.path);
      await expect.poll(failed).not.toContain(run.id);
      expect((await app.get("/v1/health")).traceStore.reachable).toBe(true);
    };
  },
};

acrossUpgrade(traces, { store: "embedded" });
acrossUpgrade(traces, { store: "libSQL" });

acrossUpgrade(
  {
    async "spans and saves that were still in the outbox, since the database was down"(app) {
      const chat = await app.chat([["One."], ["Two."]], { agent: "archived" });
      const saved = async () => {
        const { rows } = await createClient({ url: app.sqld.url }).execute(
          "SELECT body FROM stint_transcript_messages ORDER BY position",
        );
        return rows.map(({ body }) => textOf(JSON.parse(body)));
      };
      await chat.send({ messages: [userMessage("1")] });
      await expect.poll(saved).toEqual(["1", "One."]);
      await app.sqld.kill();
      await chat.send({ messages: [userMessage("2")] });

      return async () => {
        await app.sqld.start();
        await app.advance(3_600_000, chat.address);
        await expect.poll(saved).toEqual(["1", "One.", "2", "Two."]);
        await expect.poll(() => outline(chat)).toEqual(["turn ok", "llm ok", "turn ok", "llm ok"]);
      };
    },
  },
  { store: "libSQL" },
);
