import { describe, expect, onTestFinished, test } from "vitest";
import { callTool, gate, httpError } from "../harness/world.ts";
import { evalApp } from "./app.ts";

const { app, start, scores } = evalApp("offline");
const workCases = (scope, names) =>
  names.map((name) => ({ id: name, input: { scope, name }, expected: `${name} done` }));
const effectsIn = (scope) => app.world.effects(scope).map(({ name }) => name);

test("reports means over cases, counts a failed target as 0, and leaves a scorer's errors out", async () => {
  const scope = crypto.randomUUID();
  app.world.plan(scope, "b", { result: "wrong" });
  app.world.plan(scope, "c", httpError(500, "Broken."), httpError(500, "Broken."));
  const dataset = workCases(scope, ["a", "b", "c"]);
  const run = await start({ eval: "work", dataset, trials: 2, label: "first" });
  const report = await run.finished();
  expect(report).toMatchObject({
    status: "completed",
    label: "first",
    progress: { total: 6, done: 6, failed: 2 },
    scores: [
      { scorer: "exact-match", mean: 1.5 / 3, cases: 3, errors: 0, difference: null },
      { scorer: "told", mean: 0, cases: 1, errors: 4 },
    ],
    latency: { p95Ms: expect.any(Number) },
    cost: { target: 0, scorers: 0 },
  });
  const [a, b, c] = await run.results();
  expect([a.scores, b.scores["exact-match"]]).toEqual([{ "exact-match": 1, told: null }, 0.5]);
  expect(c.trials[0].error).toBe("Broken.");
  expect(await scores({ runId: a.trials[0].runId, scorer: "exact-match" })).toMatchObject([
    { value: 1, evalId: run.id },
  ]);
  expect((await app.get("/v1/errors")).data).toEqual([]);

  // A replay would be a real run, with no mocks.
  for (const id of [c.trials[0].runId, run.id])
    expect((await app.request("POST", `/v1/runs/${id}/replay`)).body.error.code).toBe("run_conflict");

  // Its runs go at the end of retention, and the report does not need them.
  await app.request("DELETE", `/v1/runs/${run.id}`);
  expect([await run.read(), await run.results()]).toEqual([report, [a, b, c]]);
  await expect
    .poll(async () => (await scores({ origin: "eval" })).filter(({ evalId }) => evalId === run.id))
    .toEqual([]);
});

test("compares a prompt's versions, in scores and cost, apart from real traffic", async () => {
  const before = await (await start({ eval: "tone" })).finished();
  expect(before).toMatchObject({
    prompts: { tone: 1 },
    scores: [{ mean: 0 }],
    cost: { target: 0.002, perTrial: 0.001, inputTokens: 2000 },
  });
  await app.request("PUT", "/v1/prompts/tone/override", {
    body: { content: "Please, {{name}}.", model: "test:large", percentage: 0 },
  });

  const run = await start({ eval: "tone", prompts: { tone: 2 }, baseline: "latest" });
  const viaAgent = await start({ target: { agent: "greeter" }, dataset: [{ input: "Hi" }], prompts: { tone: 2 } });
  expect(await run.finished()).toMatchObject({
    baseline: before.id,
    scores: [{ mean: 1, difference: { mean: 1, better: 2, worse: 0 } }],
    cost: { target: 0.02 },
  });
  expect((await run.results()).map(({ trials: [{ output, cost }] }) => [output, cost])).toEqual([
    ["Please, Ada.", 0.01],
    ["Please, Bo.", 0.01],
  ]);
  expect(await viaAgent.finished()).toMatchObject({ name: "agent:greeter", scores: [{ scorer: "polite", mean: 1 }] });

  expect((await app.get("/v1/prompts/tone/stats")).data).toEqual([]);
  expect((await app.get("/v1/prompts/tone/stats?traffic=evals")).data).toMatchObject([
    { version: 2, calls: 3, scores: [{ scorer: "polite", mean: 1, count: 3 }] },
    { version: 1, calls: 2, scores: [{ mean: 0 }] },
  ]);
  expect(await scores({ origin: "live" })).toEqual([]);
});

test("pairs cases with a baseline by id, whatever their order, and outlives that baseline", async () => {
  const echo = (cases, more) =>
    start({
      target: { task: "echo" },
      scorers: ["exact-match"],
      dataset: Object.entries(cases).map(([input, expected]) => ({ input, expected })),
      ...more,
    });
  const baseline = await echo({ a: "a", b: "no", c: "c" });
  await baseline.finished();
  const run = await echo({ d: "d", c: "no", b: "b", a: "a" }, { baseline: baseline.id });
  await app.request("DELETE", baseline.path);
  expect((await app.request("GET", baseline.path)).body.error.code).toBe("eval_not_found");
  expect((await run.scored()).map(({ change }) => change)).toEqual(["new", "worse", "better", "same"]);
  expect(await run.results("?change=worse")).toMatchObject([{ case: { input: "c" }, baseline: { "exact-match": 1 } }]);
  expect((await app.call("evals.list", { name: "task:echo" })).data).toMatchObject([
    { id: run.id, scores: [{ difference: { cases: 3, mean: 0, better: 1, worse: 1 } }] },
  ]);
});

test("a judge's cost is apart from the target's", async () => {
  app.world.script("judge", '{"reason":"Kind enough.","score":0.75}');
  const run = await start({ eval: "judged", dataset: [{ input: { name: "Ada" } }] });
  expect(await run.finished()).toMatchObject({ scores: [{ mean: 0.75 }], cost: { target: 0.001, scorers: 0.011 } });
});

describe("in a trial", () => {
  test("no tool that approval guards is run, in the agent or its sub-agent", async () => {
    const scope = crypto.randomUUID();
    const all = ["lookup", "refund", "auto", "small", "wire", "banned"].map((name) => callTool(name));
    app.world.script(scope, [...all, callTool("helper", { prompt: "Help" })], all, "Helped.", "Done.");
    const dataset = [{ input: "Go", expected: "refund", clientData: { scope } }];
    const [{ trials }] = await (
      await start({
        target: { agent: "support" },
        dataset,
        scorers: ["tool-called"],
        liveTools: ["lookup", "helper", "refund", "auto", "small", "wire", "banned"],
      })
    ).scored();
    expect(trials).toMatchObject([{ output: "Done.", scores: [{ value: 1 }] }]);
    expect(trials[0].toolCalls.map(({ status }) => status)).toEqual([
      "ok",
      "denied",
      "denied",
      "denied",
      "denied",
      "denied",
      "ok",
    ]);
    expect(effectsIn(scope)).toEqual(["lookup", "lookup"]);
  });

  test("mocks stand in for any tool, from the case, the request or the code", async () => {
    const [scope, other] = [crypto.randomUUID(), crypto.randomUUID()];
    app.world.script(
      scope,
      [callTool("helper", { prompt: "Help" })],
      [callTool("refund", { amount: 5 }), callTool("lookup"), callTool("wire"), callTool("banned")],
      "Helped.",
      "Done.",
    );
    app.world.script(other, callTool("helper", { prompt: "Help" }), "Done.");
    const history = [
      { role: "user", text: "One" },
      { role: "assistant", text: "Two" },
      { role: "user", text: "Three" },
    ];
    const dataset = [
      { input: "Go", clientData: { scope }, mocks: { lookup: "From the case" } },
      { input: history, clientData: { scope: other }, mocks: { helper: "No help" } },
    ];
    await (
      await start({
        eval: "mocked",
        dataset,
        liveTools: ["helper"],
        mocks: { lookup: "Unused", wire: "From the request", banned: "Unused" },
      })
    ).scored();
    const results = app.world.prompts(scope)[2].filter(({ role }) => role === "tool");
    expect(Object.fromEntries(results.map(({ tool_call_id, content }) => [tool_call_id, content]))).toEqual({
      call_refund: "Mocked 5",
      call_lookup: "From the case",
      call_wire: "From the request",
      call_banned: expect.not.stringContaining("Unused"),
    });
    expect(app.world.prompts(other)[1].map(({ content }) => content || "")).toEqual([
      "One",
      "Two",
      "Three",
      "",
      "No help",
    ]);
    expect([...effectsIn(scope), ...effectsIn(other)]).toEqual([]);
  });

  test("a mock that misses its tool by case or punctuation is refused before the model is asked, and any other at the end", async () => {
    const [scope, other] = [crypto.randomUUID(), crypto.randomUUID()];
    for (const each of [scope, other]) app.world.script(each, callTool("lookup"), "Done.");
    const dataset = [
      { input: "Go", clientData: { scope }, mocks: { look_Up: "Missed" } },
      { input: "Go", clientData: { scope: other }, mocks: { lookup: "Found", look_Up: "Unused", elsewhere: "Unused" } },
    ];
    const run = await start({ eval: "mocked", dataset });
    expect(await run.finished()).toMatchObject({
      status: "failed",
      error: expect.stringContaining('"look_Up", "elsewhere" in mocks'),
    });
    const [missed, found] = await run.results();
    expect(missed.trials[0].error).toMatch(/names the tool "look_Up", but it is called "lookup"/);
    expect(found.trials).toMatchObject([{ error: null, toolCalls: [{ output: "Found" }] }]);
    expect([...effectsIn(scope), ...effectsIn(other), ...app.world.prompts(scope)]).toEqual([]);
  });

  test("a task reaches no person, chat, hook, live scorer or real idempotency key", async () => {
    const scope = crypto.randomUUID();
    app.world.script(scope, [callTool("auto"), callTool("wire")], "Done.", callTool("lookup"), "Done.");
    const run = await start({ target: { task: "escapes" }, dataset: [{ input: { scope } }], scorers: ["contains"] });
    await run.finished();
    const [{ output }] = (await run.results())[0].trials;
    expect(output).toMatchObject({
      approval: "denied",
      ask: "invalid_call",
      append: "invalid_call",
      start: "invalid_call",
      answer: "invalid_call",
      schedule: "invalid_call",
      reschedule: "invalid_call",
    });
    expect(await app.get(`/v1/runs/${output.child}`)).toMatchObject({ evalId: run.id });
    expect([effectsIn(scope), (await app.get("/v1/approvals")).data]).toEqual([[], []]);
    expect([(await app.get("/v1/runs?task=$hooks")).data, (await app.get("/v1/runs?task=$score")).data]).toEqual([
      [],
      [],
    ]);
    expect((await app.trigger("keyed", {}, scope, { idempotencyKey: "once" })).id).not.toBe(output.child);
  });

  test("no lenient rule, old approval, calling tool, subtask or replay gets a guarded tool run", async () => {
    const scope = crypto.randomUUID();
    const calls = (...names) => [names.map((name) => callTool(name)), "Done."];
    const script = [calls("refund", "auto"), calls("refund", "small", "lookup"), "Done.", calls("code"), calls("auto")];
    app.world.script(scope, ...script.flat());
    const real = await app.trigger("echo");
    await real.finished();
    const dataset = [{ input: { scope, real: real.id } }];
    const [{ trials }] = await (
      await start({
        target: { task: "indirect" },
        dataset,
        scorers: ["contains"],
        liveTools: ["lookup", "code", "refund", "auto", "small"],
      })
    ).scored();
    expect(trials).toMatchObject([{ error: null, output: Array(3).fill("invalid_call") }]);
    expect([effectsIn(scope), app.world.prompts(scope).length]).toEqual([["lookup", "lookup"], 9]);
  });

  test("a failure raises no alert, where the same failure of a real run does", async () => {
    const { id } = await app.post("/v1/alerts/destinations", { type: "webhook", name: "On call", url: app.world.url });
    onTestFinished(() => app.request("DELETE", `/v1/alerts/destinations/${id}`));
    await app.probe("settings:alerts", "delayAlarm");
    const scope = crypto.randomUUID();
    app.world.plan(scope, "a", httpError(500, "Broken."), httpError(500, "Broken."));
    const [{ trials }] = await (await start({ eval: "work", dataset: workCases(scope, ["a"]) })).scored();
    await expect.poll(() => app.probe(`run:${trials[0].runId}`, "sql", "SELECT lane FROM outbox")).toEqual([]);
    const real = await app.trigger("work", { name: "a" }, scope);
    const reported = async () => JSON.stringify(await app.probe("settings:alerts", "sql", "SELECT * FROM unsorted"));
    await expect.poll(reported).toContain(real.id);
    expect(await reported()).not.toContain(trials[0].runId);
  });

  test("a target that waits is cancelled at the timeout", async () => {
    const run = await start({
      target: { task: "stuck" },
      dataset: [{ input: null }],
      scorers: ["contains"],
      timeout: "1h",
    });
    const first = async (task) => (await app.get(`/v1/runs?task=${task}&status=WAITING`)).data[0];
    await expect.poll(async () => (await first("stuck")) && first("$eval-trial")).toBeDefined();
    const stuck = await first("stuck");
    await app.advance(3_600_000, `run:${(await first("$eval-trial")).id}`);
    expect((await run.scored())[0].trials).toMatchObject([
      { runId: stuck.id, error: expect.stringMatching(/within 3600 s/) },
    ]);
    await app.run(stuck.id).until(/CANCELED/);
  });
});

test("keeps to its concurrency, shows progress, and can be cancelled and taken up again", async () => {
  const [scope, held] = [crypto.randomUUID(), [gate(), gate()]];
  app.world.plan(scope, "b", held[0]);
  app.world.plan(scope, "c", held[1]);
  const run = await start({ eval: "work", dataset: workCases(scope, ["a", "b", "c", "d"]), concurrency: 2 });
  await Promise.all(held.map(({ reached }) => reached));
  expect(await run.read()).toMatchObject({ status: "running", progress: { done: 1, total: 4 }, cost: null });
  expect(await app.post(`${run.path}/cancel`)).toMatchObject({
    status: "canceled",
    progress: { done: 1 },
    scores: [{ mean: 1, cases: 1 }, {}],
  });
  await expect.poll(async () => (await app.get("/v1/runs?task=work&status=CANCELED")).data).toHaveLength(2);
  expect(effectsIn(scope).sort()).toEqual(["a", "b", "c"]);

  await app.post(`/v1/runs/${run.id}/retry`);
  expect(await run.finished()).toMatchObject({ status: "completed", progress: { done: 4, failed: 0 } });
  expect(effectsIn(scope).sort()).toEqual(["a", "b", "b", "c", "c", "d"]);
});

test("a run can start an eval, and a repeated request starts no second one", async () => {
  const { output } = await (await app.trigger("nightly")).finished();
  expect(await app.call("evals.retrieve", output)).toMatchObject({ name: "tone", cases: 2 });
  const again = async () =>
    (await app.request("POST", "/v1/evals", { body: { eval: "tone" }, headers: { "idempotency-key": "k" } })).body.id;
  expect([await again(), await again()]).toEqual([expect.stringMatching(/^run_/), await again()]);
});

test.each([
  [{}, 400, /Name an eval/],
  [{ eval: "nope" }, 404, /This app has: tone, judged/],
  [{ eval: "work" }, 404, /no dataset "work"/],
  [{ eval: "tone", scorers: ["nope"] }, 400, /any of: polite, exact-match/],
  [{ eval: "tone", prompts: { tone: 99 } }, 404, /99/],
  [{ eval: "tone", baseline: "nope" }, 404, /no eval with the id/],
  [{ eval: "tone", target: { agent: "nope" } }, 404, /no agent "nope"/],
  [{ eval: "tone", timeout: "soon" }, 400, /soon/],
  [{ eval: "tone", dataset: [{ input: "a" }, { inptu: "b" }] }, 400, /Case 2.*inptu/],
  [{ eval: "tone", dataset: [{ id: "x", input: { nome: "Ada" } }] }, 400, /Case 1, "x", does not fit.*name/],
  [{ eval: "work", dataset: [{ input: '{"name":"a"}' }] }, 400, /Case 1.*input \(JSON\).*schema/],
  [{ eval: "mocked", dataset: [{ input: "a" }, { input: 7 }] }, 400, /Case 2.*must be text/],
  [{ eval: "tone", target: { prompt: "bare" } }, 400, /names no model/],
  [{ eval: "tone", dataset: Array(501).fill({ input: "a" }), trials: 20 }, 413, /10000 trials/],
])("a bad start is refused (%#)", async (body, status, message) => {
  expect(await app.request("POST", "/v1/evals", { body })).toMatchObject({
    status,
    body: { error: { message: expect.stringMatching(message) } },
  });
});

test("the largest dataset is stored, paged and started", async () => {
  const rows = Array.from({ length: 10_000 }, (_, number) => `${number},${"é".repeat(395)},a`);
  const raw = `id,input,expected\n${rows.join("\n")}`;
  const { body } = await app.request("PUT", "/v1/datasets/largest", { raw });
  expect([body.cases, body.bytes / 2 ** 20]).toEqual([10_000, expect.closeTo(8, 0)]);
  const more = await app.request("POST", "/v1/datasets/largest/cases", { body: { cases: [{ input: "a" }] } });
  expect(more.body.error.code).toBe("too_large");

  const run = await start({ target: { task: "stuck" }, dataset: "largest", scorers: ["contains"], concurrency: 1 });
  expect(await app.post(`${run.path}/cancel`)).toMatchObject({ status: "canceled", progress: { total: 10_000 } });
  const { nextCursor } = await app.get(`${run.path}/results?limit=100`);
  expect(await run.results(`?limit=1&cursor=${nextCursor}`)).toMatchObject([{ case: { id: "100" } }]);
});

test("killed midway, it repeats no finished case, nor a target whose scorer was cut off", async () => {
  const [scope, held] = [crypto.randomUUID(), [gate(), gate()]];
  app.world.plan(scope, "score b", held[0]);
  app.world.plan(scope, "c", held[1]);
  const run = await start({ eval: "slow", dataset: workCases(scope, ["a", "b", "c", "d"]), concurrency: 2 });
  await Promise.all(held.map(({ reached }) => reached));
  const unfinished = async () =>
    (await app.post("/v1/query", { from: "runs", select: "id", where: { evalId: run.id, finishedAt: null } })).data;
  // The eval, its part, two trials and one target.
  await expect.poll(unfinished).toHaveLength(5);
  const cutOff = await unfinished();
  await app.crash();
  await app.advance(20_000, ...cutOff.map(({ id }) => `run:${id}`));
  expect((await run.scored()).map(({ scores }) => scores.slow)).toEqual([1, 1, 1, 1]);
  expect(effectsIn(scope).sort().join()).toBe("a,b,c,c,d,score a,score b,score b,score c,score d");
});
