import { describe, expect, test } from "vitest";
import { userMessage } from "../harness/stock-client.ts";
import { billed, callTool, drop, gate, httpError, reasoning } from "../harness/world.ts";
import { DRIVERS, outline, traceApp } from "./app.ts";

const usage = {
  prompt_tokens: 1000,
  completion_tokens: 200,
  prompt_tokens_details: { cached_tokens: 400 },
  completion_tokens_details: { reasoning_tokens: 50 },
};
/** 600 at $2, 400 at $0.50 and 200 at $10, for a million. */
const HOUSE = 0.0034;
const house = (...actions) => [...actions, billed("house-model", usage)];
const calls = (spans) => spans.filter(({ kind }) => kind === "llm");

describe.each(DRIVERS)("model calls in the %s store", (driver) => {
  const app = traceApp(driver);
  const retryNow = httpError(429, "Slow down.", { "retry-after-ms": "1" });

  test.each([
    ["generate", false],
    ["stream", true],
    ["plainGenerate", false],
    ["plainStream", true],
  ])("%s gives a span for each attempt, under OpenTelemetry's names", async (verb, streams) => {
    const call = [verb, { instructions: "Be kind.", temperature: 0.5 }];
    const inStep = verb.startsWith("plain");
    const replies = [retryNow, house(...(streams ? [reasoning("Hm.")] : []), "Hel", "lo.")];
    const run = await app.work([inStep ? ["step", "ask", [call]] : call, ["wait", "10ms"]], { replies });
    const spans = await app.traced(run);

    const attempts = ["llm error", "llm ok"].map((line) => (inStep ? `    ${line}` : `  ${line}`));
    expect(outline(spans)).toEqual([
      "run work ok",
      ...(inStep ? ["  step ask ok"] : []),
      ...attempts,
      "  wait wait ok",
    ]);
    const [failed, { attributes }] = calls(spans);
    expect(failed.attributes).toMatchObject({
      error: { message: "Slow down.", statusCode: 429 },
      "gen_ai.provider.name": "openai",
    });
    expect(attributes).toMatchObject({
      "gen_ai.operation.name": "chat",
      "gen_ai.provider.name": "openai",
      "gen_ai.request.model": run.scope,
      "gen_ai.request.temperature": 0.5,
      "gen_ai.system_instructions": [{ type: "text", content: "Be kind." }],
      "gen_ai.input.messages": [{ role: "user", parts: [{ type: "text", content: "Hi" }] }],
      "gen_ai.response.finish_reasons": ["stop"],
      "gen_ai.usage.input_tokens": 1000,
      "gen_ai.usage.cache_read.input_tokens": 400,
      "gen_ai.usage.output_tokens": 200,
      "gen_ai.usage.reasoning.output_tokens": 50,
      "gen_ai.usage.cost": expect.closeTo(HOUSE, 8),
    });
    expect(attributes["gen_ai.output.messages"]).toEqual([
      {
        role: "assistant",
        finish_reason: "stop",
        parts: [...(streams ? [{ type: "reasoning", content: "Hm." }] : []), { type: "text", content: "Hello." }],
      },
    ]);
    expect(typeof attributes["gen_ai.response.time_to_first_chunk"]).toBe(streams ? "number" : "undefined");
    expect((await app.get(`${run.path}/cost`)).total).toMatchObject({
      calls: 2,
      unpricedCalls: 0,
      cost: expect.closeTo(HOUSE, 8),
    });
  });

  test("the time to the first chunk runs from the request, and the latency to the end", async () => {
    const [first, last] = [gate(), gate()];
    const run = await app.work([["stream"]], { replies: [[first, "A", last, "B"]] });
    await first.reached;
    await app.advance(100_000);
    first.open();
    await last.reached;
    last.open();
    await app.traced(run);
    const [row] = await app.query({
      from: "modelCalls",
      where: { runId: run.id },
      select: ["firstChunkMs", "durationMs"],
    });
    expect(row.firstChunkMs).toBeGreaterThanOrEqual(100_000);
    expect(row.durationMs).toBeGreaterThanOrEqual(row.firstChunkMs);
  });

  test.each([false, true])(
    "a plain call's tools and later steps stay beneath its step. Streaming: %s",
    async (streaming) => {
      const start = () =>
        app.work([["step", "agent", [["plainTools", streaming]]]], {
          replies: [callTool("lookup", { q: 1 }), "Done."],
        });
      // Two at once, so that a span which went to the wrong run would show.
      for (const run of await Promise.all([start(), start()])) {
        const spans = await app.traced(run);
        expect(outline(spans)).toEqual([
          "run work ok",
          "  step agent ok",
          "    llm ok",
          "    tool lookup ok",
          "      log inside ok",
          "    llm ok",
        ]);
        expect(spans.find(({ kind }) => kind === "tool").attributes).toEqual({ input: { q: 1 }, output: "found" });
        expect(
          calls(spans).map(({ attributes }) => [
            attributes["gen_ai.input.messages"][0].role,
            attributes["gen_ai.output.messages"][0].parts[0],
          ]),
        ).toEqual([
          ["user", { type: "tool_call", id: "call_lookup", name: "lookup", arguments: { q: 1 } }],
          ["tool", { type: "text", content: "Done." }],
        ]);
      }
    },
  );

  test("a plain stream that breaks half way is a failed call", async () => {
    const run = await app.work([["step", "ask", [["try", ["plainStream"]]]]], { replies: [["Hel", drop]] });
    expect(calls(await app.traced(run))).toMatchObject([
      { status: "error", attributes: { error: { message: expect.any(String) } } },
    ]);
  });

  test("embeddings, objects, reranking, speech and transcription are model calls too", async () => {
    const actions = [["embed", "one"], ["embedMany", ["a", "b"]], ["object"], ["others"]];
    const tokens = billed("", { prompt_tokens: 1000 });
    const run = await app.work([["step", "all", actions]], {
      scope: "text-embedder",
      replies: [retryNow, tokens, retryNow, tokens, '{"a":1}'],
    });
    const spans = calls(await app.traced(run));
    expect(
      spans.map(({ status, attributes }) => [
        attributes["gen_ai.operation.name"],
        status,
        attributes["gen_ai.usage.cost"],
      ]),
    ).toEqual([
      ["embeddings", "error", undefined],
      ["embeddings", "ok", 0.003],
      ["embeddings", "error", undefined],
      ["embeddings", "ok", 0.003],
      ["chat", "ok", 0.000033],
      ["rerank", "ok", null],
      ["speech", "ok", null],
      ["transcription", "ok", null],
    ]);
    expect(spans[3].attributes).toMatchObject({ input: ["a", "b"], output: { count: 2, dimensions: 3 } });
  });

  test("prices come from the app's own, then the catalogue, and an unknown one is null", async () => {
    const million = { prompt_tokens: 1_000_000, completion_tokens: 0 };
    const cases = [
      ["openai", "gpt-4o-mini-2024-07-18", million, 0.15],
      ["gateway", "openai/gpt-4o-mini", million, 0.15],
      ["my-proxy", "gpt-4o-mini", million, 0.15],
      ["acme", "gpt-4o", million, 1],
      ["openai", "no-such-model", million, null],
      ["openai", "gpt-4o-mini", null, null],
    ];
    const run = await app.work(
      cases.map(([name]) => ["generate", {}, name]),
      { replies: cases.map(([, model, used]) => ["Hi", billed(model, used)]) },
    );
    expect(calls(await app.traced(run)).map(({ attributes }) => attributes["gen_ai.usage.cost"])).toEqual(
      cases.map((row) => row[3]),
    );
    expect((await app.get(`${run.path}/cost`)).total).toMatchObject({
      cost: expect.closeTo(1.45),
      calls: 6,
      unpricedCalls: 2,
    });

    const unpriced = await app.work([["generate"]], { replies: ["Hi"] });
    await app.traced(unpriced);
    expect((await app.get(`${unpriced.path}/cost`)).total).toMatchObject({
      cost: null,
      unpricedCalls: 1,
      inputTokens: 11,
    });
  });

  test("the SDK's own options keep a call's content out of its span", async () => {
    const options = { prompt: "Private", telemetry: { recordInputs: false, recordOutputs: false } };
    const run = await app.work(
      [
        ["generate", options],
        ["step", "plain", [["plainGenerate", options]]],
      ],
      { replies: [house("Private"), house("Private")] },
    );
    const spans = calls(await app.traced(run));
    expect(spans.map(({ attributes }) => attributes["gen_ai.usage.input_tokens"])).toEqual([1000, 1000]);
    expect(JSON.stringify(spans)).not.toContain("Private");
  });

  test("a plain call's error brings neither its prompt nor the provider's cookies to its step's span", async () => {
    const refusal = httpError(400, "No.", { "set-cookie": "session=Private" });
    const call = ["plainGenerate", { prompt: "Private", telemetry: { recordInputs: false } }];
    const run = await app.work([["step", "ask", [call]]], { replies: [refusal, "Hi"] });
    const [, ...spans] = await app.traced(run);
    expect(spans[0].attributes.error).toMatchObject({ message: "No.", statusCode: 400 });
    expect(JSON.stringify(spans)).not.toContain("Private");
  });

  test("a plain call that goes on for hours is still counted", async () => {
    const slow = gate();
    const run = await app.work([["step", "ask", [["plainGenerate"]]]], { replies: [house(slow, "Late")] });
    await slow.reached;
    await app.advance(2 * 3_600_000);
    await (await app.work([["step", "ask", [["plainGenerate"]]]], { replies: ["Hi"] })).finished();
    slow.open();
    await run.finished();
    await expect.poll(async () => (await app.get(`${run.path}/cost`)).total.cost).toBeCloseTo(HOUSE, 8);
  });

  test("cost adds up by turn, chat, run and tree, through tools, subtasks, sub-agents and hooks", async () => {
    const scope = crypto.randomUUID();
    app.world.script(scope, house("Parent"), house("Child"));
    const chat = await app.chat(
      [
        house(callTool("work", { scope, actions: [["generate"], ["child", [["generate"]]]] })),
        house(callTool("helper", { prompt: "Help" })),
        house("Helped"),
        house(callTool("inline", { actions: [["plainGenerate"]] })),
        house("Inline"),
        house("First"),
        house("Second"),
        house("Title"),
      ],
      { agent: "hooked" },
    );
    await app.post("/v1/chats", { id: chat.id, agent: "hooked", owner: "alice", tags: [chat.id] });
    await chat.send({ messages: [userMessage("One")] });
    await chat.send({ messages: [userMessage("Two")], clientData: { after: [["plainGenerate"]] } });
    await expect.poll(async () => (await app.get(`${chat.path}/cost`)).total.calls).toBe(10);

    const spent = (count) => ({
      calls: count,
      cost: expect.closeTo(count * HOUSE, 8),
      inputTokens: count * 1000,
      cachedInputTokens: count * 400,
      reasoningTokens: count * 50,
    });
    const [, first, , second] = (await chat.messages()).map(({ id }) => id);
    const newest = await app.get(`${chat.path}/cost?limit=1`);
    expect(newest).toMatchObject({ total: spent(10), data: [{ turnId: second, ...spent(2) }] });
    expect(await app.get(`${chat.path}/cost?cursor=${newest.nextCursor}`)).toMatchObject({
      data: [{ turnId: first, ...spent(8) }],
      nextCursor: null,
    });

    const spans = await app.traced(chat, 5);
    const { runId } = spans.find(({ kind }) => kind === "run");
    expect(await app.call("runs.cost", runId)).toMatchObject({ own: spent(1), total: spent(2) });
    expect(
      await app.query({ from: "modelCalls", where: { tag: chat.id, owner: "alice" }, groupBy: ["agent", "task"] }),
    ).toEqual([
      { agent: "helper", task: null, count: 1 },
      { agent: "hooked", task: null, count: 7 },
      { agent: "hooked", task: "work", count: 2 },
    ]);
    expect(outline((await app.get(`${chat.path}/trace?turn=${second}`)).data)).toEqual([
      "turn hooked ok",
      "  llm ok",
      "  hook onTurnComplete ok",
      "    llm ok",
    ]);
    expect((await app.request("GET", `${chat.path}/trace?turn=nope`)).body.error.code).toBe("message_not_found");
  });

  test("a crash adds no span and no cost for what had finished, and shows what it cut off", async () => {
    const cut = gate();
    const actions = [
      ["generate"],
      ["step", "plain", [["plainGenerate"]]],
      [
        "trace",
        "outer",
        [
          ["log", "once"],
          ["step", "slow", [["trace", "inner", [["effect", "slow"]]]]],
        ],
      ],
      ["stream"],
    ];
    const run = await app.work(actions, { replies: [house("A"), house("B"), house("C")], plans: { slow: [cut] } });
    await cut.reached;
    await expect.poll(async () => outline(await run.spans()).length).toBeGreaterThan(4);
    await app.crash();
    expect(outline(await app.traced(run))).toEqual([
      "run work ok",
      "  llm ok",
      "  step plain ok",
      "    llm ok",
      "  span outer ok",
      "    log once ok",
      "    step slow interrupted",
      "      span inner interrupted",
      "    step slow ok",
      "      span inner ok",
      "  llm ok",
    ]);
    expect((await app.get(`${run.path}/cost`)).total).toMatchObject({ calls: 3, cost: expect.closeTo(3 * HOUSE, 8) });
  });
});
