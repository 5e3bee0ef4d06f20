import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { afterAll, beforeAll, beforeEach, expect, test } from "vitest";
import { userMessage } from "../harness/stock-client.ts";
import { billed, callTool } from "../harness/world.ts";
import { traceApp } from "./app.ts";

const TOKEN = "collector-token-0123456789";
const CARD = "4111111111111111";
const collector = { requests: [], answer: undefined };
const server = createServer(async (request, response) => {
  const body = await json(request);
  const { status = 200, result = {} } = collector.answer ?? {};
  collector.requests.push({ url: request.url, headers: request.headers, body, status });
  response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(result));
});
beforeAll(() => once(server.listen(0, "127.0.0.1"), "listening"));
afterAll(() => void server.close());
beforeEach(() => Object.assign(collector, { requests: [], answer: undefined }));

const app = traceApp("embedded", () => ({
  REDACT: true,
  OPTIONS: {
    otlp: {
      url: ` http://127.0.0.1:${server.address().port}/otel/v1/traces `,
      headers: { authorization: TOKEN },
      serviceName: "shop",
    },
  },
}));

const taken = () => collector.requests.filter(({ status }) => status === 200).map(({ body }) => body);
const spans = () =>
  taken().flatMap(({ resourceSpans = [] }) => resourceSpans.flatMap(({ scopeSpans }) => scopeSpans[0].spans));
const logs = () =>
  taken().flatMap(({ resourceLogs = [] }) => resourceLogs.flatMap(({ scopeLogs }) => scopeLogs[0].logRecords));
const attributesOf = ({ attributes }) => Object.fromEntries(attributes.map(({ key, value }) => [key, value]));
const exports = async () => (await app.get("/v1/health")).dropped.exports;

test("a turn and its subtasks are one OTLP trace, with their logs, after redaction", async () => {
  const actions = [
    ["log", `Charging ${CARD}`, { amount: 5 }, "warn"],
    ["fail", "Declined."],
  ];
  const chat = await app.chat([
    [callTool("work", { actions }), billed("house-model", { prompt_tokens: 500_000, completion_tokens: 0 })],
    "Sorry.",
  ]);
  await chat.send({ messages: [userMessage("Pay")] });
  await expect.poll(() => [spans().length, logs().length]).toEqual([5, 1]);

  const named = (name) => spans().find((span) => span.name === name);
  const [turn, call, subtask, run] = ["invoke_agent support", `chat ${chat.id}`, "subtask work", "run work"].map(named);
  expect([turn, call, subtask, run].map(({ parentSpanId }) => parentSpanId)).toEqual([
    undefined,
    turn.spanId,
    turn.spanId,
    subtask.spanId,
  ]);
  for (const span of spans()) {
    expect(span).toMatchObject({
      traceId: turn.traceId,
      spanId: expect.stringMatching(/^[\da-f]{16}$/),
      endTimeUnixNano: expect.stringMatching(/^\d{19}$/),
    });
  }
  expect(turn.traceId).toMatch(/^[\da-f]{32}$/);
  expect([call.kind, attributesOf(call)]).toMatchObject([
    3,
    {
      "gen_ai.conversation.id": { stringValue: chat.id },
      "gen_ai.usage.input_tokens": { intValue: "500000" },
      "gen_ai.usage.cost": { doubleValue: 1 },
      "gen_ai.response.finish_reasons": { arrayValue: { values: [{ stringValue: "tool-calls" }] } },
      "gen_ai.input.messages": { stringValue: '[{"role":"user","parts":[{"type":"text","content":"Pay"}]}]' },
    },
  ]);
  expect(run).toMatchObject({ status: { code: 2, message: "Declined." }, events: [{ name: "exception" }] });
  expect(logs()).toMatchObject([
    { traceId: turn.traceId, spanId: run.spanId, severityNumber: 13, body: { stringValue: "Charging [card]" } },
  ]);

  expect(
    new Set(collector.requests.map(({ url, headers }) => `${url} ${headers.authorization} ${headers["content-type"]}`)),
  ).toEqual(new Set(["traces", "logs"].map((signal) => `/otel/v1/${signal} ${TOKEN} application/json`)));
  expect(JSON.stringify(taken())).toContain('"key":"service.name","value":{"stringValue":"shop"}');
  expect(JSON.stringify(taken())).not.toContain(CARD);
});

test("a redact function that hides an error's code does not hide its alert", async () => {
  const url = `http://127.0.0.1:${server.address().port}/alerts`;
  await app.post("/v1/alerts/destinations", { type: "webhook", name: "Ops", url, events: ["tool.outcome_unknown"] });
  await app.work([["step", "pay", [["fail", `Sent ${CARD}?`, "Error", { code: "outcome_unknown" }]]]]);
  await expect
    .poll(() => taken().flatMap(({ data }) => data?.incidents ?? []))
    .toMatchObject([{ name: "pay", message: "Sent [card]?" }]);
});

test.each([503, 521])(
  "a collector that is down (%i) delays nothing, and gets its spans after a crash",
  async (status) => {
    collector.answer = { status };
    const run = await app.work([["step", "a"]]);
    await app.traced(run);
    await expect.poll(() => collector.requests.length).toBeGreaterThan(0);
    await app.runtime.kill();
    collector.answer = undefined;
    await app.crash();
    await app.advance(600_000, run.address);
    await expect.poll(() => spans().map(({ name }) => name)).toEqual(["step a", "run work"]);
    expect(await exports()).toBe(0);
  },
);

test("what a collector refuses, or has not taken in a day, is dropped and counted", async () => {
  const attempt = async (answer) => {
    collector.answer = answer;
    const run = await app.work([]);
    await app.traced(run);
    return run;
  };
  await attempt({ status: 401 });
  await expect.poll(exports).toBe(1);
  await attempt({ result: { partialSuccess: { rejectedSpans: "1" } } });
  await expect.poll(exports).toBe(2);

  const run = await attempt({ status: 503 });
  await app.advance(25 * 3_600_000, run.address);
  await expect.poll(exports).toBe(1);
  await expect.poll(() => app.probe(run.address, "sql", "SELECT lane FROM outbox")).toEqual([]);
  expect(app.runtime.output).toContain("answered 401");
  expect(app.runtime.output).not.toContain(TOKEN);
});
