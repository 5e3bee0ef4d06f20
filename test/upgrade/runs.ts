import { expect } from "vitest";
import { callTool, gate, httpError, reasoning } from "../harness/world.ts";

const DAY = 86_400_000;

const start = (app, actions, options) => app.script(actions, { task: "work", ...options });

/** Starts a run that does these actions and then waits. `finish` ends the wait, and gives the actions' results. */
async function paused(app, actions, options) {
  const token = await app.post("/v1/waitpoints", {});
  const run = await start(app, [...actions, ["step", "pause"], ["token", token.id]], options);
  await expect.poll(() => run.names()).toContain("pause");
  await run.until("WAITING");
  const wake = () => app.post(`/v1/waitpoints/${token.id}/complete`, { output: null });
  return {
    ...run,
    wake,
    async finish() {
      await wake();
      const { status, output, error } = await run.finished();
      expect(status, error?.message).toBe("COMPLETED");
      return output.slice(0, actions.length);
    },
  };
}

const modelCalls = (call, provider) => async (app) => {
  const scope = crypto.randomUUID();
  const replies = [
    [reasoning("Hm."), "Looking.", callTool("lookup")],
    [reasoning("So."), "Found."],
  ];
  app.world.script(scope, ...replies);
  const prompts = provider ? app.providers.script(scope, replies) : app.world.prompts(scope);
  const run = await paused(app, [["model", call, provider]], { scope });

  return async () => {
    expect(await run.finish()).toEqual([
      [
        ["Hm.", "Looking.", "lookup done"],
        ["So.", "Found.", null],
      ],
    ]);
    expect([prompts.length, run.names()]).toEqual([2, ["lookup", "pause"]]);
    await expect.poll(async () => (await run.spans())[0].status).toBe("ok");
    expect(JSON.stringify(await run.spans())).not.toContain("another prompt");
  };
};

export const runs = {
  async "a run in mid-wait, with steps, a race, subtasks and metadata behind it"(app) {
    const actions = [
      ["step", "first"],
      ["rich"],
      ["metadata", "passes"],
      [
        "race",
        [
          ["wait", "1h"],
          ["step", "quick"],
        ],
      ],
      ["subtask", [["step", "child"]]],
      ["batch", [[["step", "item"]], [["step", "item"]]]],
      ["step", "pause"],
      ["wait", "7d"],
      ["step", "last"],
    ];
    const run = await start(app, actions);
    await expect.poll(() => run.names()).toContain("pause");
    await run.until("WAITING");

    return async () => {
      await app.advance(6 * DAY, run.address);
      expect((await run.until("WAITING")).metadata).toEqual({ passes: 1 });
      expect(run.names()).not.toContain("last");
      await app.advance(DAY, run.address);
      const { output, metadata } = await run.until("COMPLETED");
      const rich = { at: "1970-01-01T00:00:00.000Z", big: "18446744073709551616", map: [[1, "AQ=="]] };
      const item = { ok: true, output: ["item done"] };
      expect(output.slice(0, 6)).toMatchObject(["first done", rich, null, "quick done", ["child done"], [item, item]]);
      expect([run.names(), metadata]).toEqual([
        ["first", "quick", "child", "item", "item", "pause", "last"],
        { passes: 1 },
      ]);
    };
  },

  async "a duration that is now refused, in a timer and a step's timeout, behind the run and ahead of it"(app) {
    const timed = (name) => ["step", name, { timeout: "5M" }];
    const token = await app.post("/v1/waitpoints", {});
    const run = await start(app, [
      timed("first"),
      ["race", [["wait", "5M"], timed("quick")]],
      ["token", token.id],
      timed("last"),
    ]);
    await expect.poll(() => run.names()).toContain("quick");
    await run.until("WAITING");

    return async () => {
      await app.post(`/v1/waitpoints/${token.id}/complete`, { output: null });
      const { status, error } = await run.finished();
      expect([status, run.names()], error?.message).toEqual(["COMPLETED", ["first", "quick", "last"]]);
    };
  },

  "a recorded generateText, with reasoning and a tool call": modelCalls("generateText"),
  "a recorded streamText, through OpenAI's package": modelCalls("streamText", "openai"),
  "a recorded streamText, through Anthropic's package": modelCalls("streamText", "anthropic"),

  async "a model call with a linked file, whose download the release did not record"(app) {
    const scope = crypto.randomUUID();
    app.world.script(scope, [callTool("lookup")], ["A cat."]);
    const run = await paused(app, [["linked"]], { scope });

    return async () => {
      expect(await run.finish()).toEqual(["A cat."]);
      expect([app.world.prompts(scope).length, run.names()]).toEqual([2, ["lookup", "pause"]]);
      await expect.poll(async () => (await run.spans())[0].status).toBe("ok");
      expect(JSON.stringify(await run.spans())).not.toMatch(/another prompt|outside a step/);
    };
  },

  async "a step that the upgrade's deploy renames: held, unless it has `was`"(app) {
    const renamed = (options) => paused(app, [["edited", ["step", "pay"], ["step", "send-payment", options]]]);
    const [bare, marked] = [await renamed({}), await renamed({ was: "pay" })];

    return async () => {
      expect(await marked.finish()).toEqual(["pay done"]);
      await bare.wake();
      const { divergence } = await bare.until("DIVERGED");
      expect(divergence).toMatchObject({ recorded: 'step "pay"', asked: 'step "send-payment"' });
      for (const run of [bare, marked]) expect(run.names()).toEqual(["pay", "pause"]);
    };
  },

  async "recorded errors, of steps, a subtask and a model call"(app) {
    const scope = crypto.randomUUID();
    app.world.script(scope, httpError(400, "No such model."));
    const failing = [
      ...["plain", "zod", "aggregate", "abort"].map((kind) => ["throw", kind]),
      ["subtask", [["throw", "plain"]]],
      ["model", "generateText"],
    ];
    const run = await paused(
      app,
      failing.map((action) => ["catch", action]),
      { scope },
    );
    const attempts = run.names();

    return async () => {
      const plain = { name: "RangeError", message: "Too many.", limit: 3, cause: { name: "TypeError" } };
      expect(await run.finish()).toMatchObject([
        plain,
        { name: "ZodError", message: expect.stringContaining("expected number") },
        { name: "AggregateError", message: "All failed." },
        { name: "TimeoutError", message: "Too slow." },
        { name: "SubtaskError", cause: plain },
        { name: "AI_APICallError", message: "No such model.", statusCode: 400 },
      ]);
      expect([run.names(), app.world.prompts(scope).length]).toEqual([attempts, 1]);
    };
  },

  async "a pending approval in a run, with an approver function"(app) {
    const run = await start(app, [
      ["step", "draft"],
      ["approval", { amount: 50 }],
      ["step", "pay"],
    ]);
    await expect.poll(async () => (await run.read()).pendingApprovals).toHaveLength(1);
    const { pendingApprovals } = await run.until("WAITING");
    const [intern, boss] = await Promise.all(
      ["intern", "boss"].map((subject) => app.token({ write: { runs: [run.id] } }, { subject, expiresIn: "365d" })),
    );

    return async () => {
      expect((await run.read()).pendingApprovals).toMatchObject(pendingApprovals);
      const path = `${run.path}/approvals/${pendingApprovals[0].id}`;
      const answer = async (token) => (await app.request("POST", path, { body: { approved: true }, token })).status;
      expect([await answer(intern), await answer(boss)]).toEqual([403, 200]);
      expect((await run.finished()).output).toMatchObject(["draft done", { approved: true }, "pay done"]);
      expect(run.names()).toEqual(["draft", "pay"]);
    };
  },

  async "a model's tool that waits for approval in a run"(app) {
    const scope = crypto.randomUUID();
    app.world.script(scope, [callTool("lookup")], [callTool("refund")], ["Refunded."]);
    const run = await start(app, [["model", "generateText"]], { scope });
    await expect.poll(async () => (await run.read()).pendingApprovals).toHaveLength(1);
    const [approval] = (await run.until("WAITING")).pendingApprovals;

    return async () => {
      await app.post(`${run.path}/approvals/${approval.id}`, { approved: true });
      expect((await run.finished()).output[0].at(-1)).toEqual([null, "Refunded.", null]);
      expect([run.names(), app.world.prompts(scope).length]).toEqual([["lookup", "refund"], 3]);
    };
  },

  async "a failed run, which is then retried"(app) {
    const actions = [
      ["step", "first"],
      ["step", "charge", { retry: { maxAttempts: 1 } }],
    ];
    const run = await start(app, actions, { plans: { charge: [httpError(500, "Declined.")] } });
    const failed = await run.until("FAILED");

    return async () => {
      expect(await run.read()).toMatchObject(failed);
      await app.post(`${run.path}/retry`);
      await run.until("COMPLETED");
      expect(run.names()).toEqual(["first", "charge", "charge"]);
    };
  },

  async "an idempotency key, a completed token, a token's URL and a delayed run"(app) {
    const [done, open] = [await app.post("/v1/waitpoints", {}), await app.post("/v1/waitpoints", {})];
    await app.post(`/v1/waitpoints/${done.id}/complete`, { output: "early" });
    const options = { idempotencyKey: "order-1042", delay: "20d" };
    const run = await start(
      app,
      [
        ["token", done.id],
        ["token", open.id],
      ],
      { options },
    );
    const { delayedUntil } = await run.until("DELAYED");

    return async () => {
      expect((await start(app, [], { options })).id).toBe(run.id);
      expect(await run.read()).toMatchObject({ status: "DELAYED", delayedUntil });
      await app.request("POST", `/v1/waitpoints/${done.id}/complete`, { body: { output: "late" } });
      await app.post(new URL(open.url, app.url).pathname, "called back", null);
      await app.post(`${run.path}/reschedule`, { delay: "1s" });
      await app.advance(1000, run.address);
      expect((await run.finished()).output).toMatchObject([{ output: "early" }, { output: "called back" }]);
    };
  },

  async "a token's data, which is erased with the run that made it"(app) {
    const run = await start(app, [["createToken"]]);
    const [{ id }] = (await run.finished()).output;
    const complete = () => app.request("POST", `/v1/waitpoints/${id}/complete`, { body: { output: "private" } });
    await complete();

    return async () => {
      expect((await complete()).status).toBe(200);
      await app.request("DELETE", run.path);
      await expect.poll(async () => (await complete()).status).toBe(404);
    };
  },

  async "a paused queue, with an override and runs in line"(app) {
    await app.request("PUT", "/v1/queues/limited/override", { body: { concurrency: { total: 2 } } });
    await app.post("/v1/queues/limited/pause");
    const line = await Promise.all([1, 2, 3].map(() => start(app, [["step", "only"]], { task: "limited" })));
    await expect.poll(() => app.get("/v1/queues/limited")).toMatchObject({ paused: true, queued: 3 });
    const queue = await app.get("/v1/queues/limited");
    expect(JSON.stringify(queue)).toContain('"total":2');

    return async () => {
      expect(await app.get("/v1/queues/limited")).toMatchObject(queue);
      await app.post("/v1/queues/limited/resume");
      for (const run of line) await run.until("COMPLETED");
      expect(line.map((run) => run.names())).toEqual([["only"], ["only"], ["only"]]);
    };
  },

  async "a step that was cut off runs again under the same idempotency key"(app) {
    const slow = gate();
    const run = await start(
      app,
      [
        ["step", "first"],
        ["step", "slow"],
      ],
      { task: "in-object", plans: { slow: [slow] } },
    );
    await slow.reached;

    return async () => {
      await run.until("COMPLETED");
      const [cutOff, again] = run.effects("slow");
      expect([run.names(), again.idempotencyKey]).toEqual([["first", "slow", "slow"], cutOff.idempotencyKey]);
    };
  },
};
