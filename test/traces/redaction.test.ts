import { isStepCount, generateText as plainGenerateText, tool } from "ai";
import { expect, onTestFinished, test, vi } from "vitest";
import { z } from "zod";
import { quote } from "../../src/engine/stint-error.ts";
import { evals, generateText, logger, runs, scorer, step, task } from "../../src/index.ts";
import { redact } from "../../src/platform/secrets.ts";
import { mockTask, scriptedModel } from "../../src/testing/index.ts";

const CARD = "4111111111111111";
const KEY = "sk-live-0123456789abcdef";
const hideCards = (text) => text.replace(/\d{16}/g, "[card]");
const settings = { env: { PAY_KEY: KEY }, redact: hideCards };

/** All that the trace store has of a run. */
async function recorded(run, options = settings) {
  const app = mockTask(task({ id: "job", retry: { maxAttempts: 1 }, run }), options);
  const { id } = await app.trigger();
  await app.advance("10s");
  return JSON.stringify([await runs.trace(id), await runs.list()]);
}

// With nothing else in it, a text that is cut anywhere is cut inside a secret, or in one of the two that are shifted.
const filled = (secret, shift) => ".".repeat(shift) + `${secret} `.repeat(5000);

test.each([
  ["what the app's redact hides", CARD, /\b4111|\.4111/],
  ["a secret of the Worker", KEY, /sk-l/],
  ["an API key", `stint_key_${"a".repeat(40)}`, /stint_k/],
  ["the password in a URL", "redis://u:hunter2hunter2hunter2@h", /hunt/],
])("no cut leaves the start of %s", async (_, secret, start) => {
  for (const text of [0, 5, 11].map((shift) => filled(secret, shift))) {
    const trace = await recorded(async () => {
      logger.info(text, { text });
      await logger.trace(text, () => step("read", () => text));
      await generateText({ model: scriptedModel([text]), prompt: text });
      throw new Error(text);
    });
    expect(trace).toMatch(/\[card]|\[redacted]/);
    expect(trace.match(start)?.[0]).toBeUndefined();
    expect(quote(text)).not.toMatch(start);
  }
});

test("redact is told the field of a text that is about to be cut", async () => {
  const redact = (text, { field }) => (field === "output" || field === "note" ? hideCards(text) : text);
  const text = filled(CARD, 5);
  const run = () => step("read", () => ({ note: [text] })).then(() => text);
  expect((await recorded(run, { redact })).match(/[ .]4111/)?.[0]).toBeUndefined();
});

test("a number goes through redact, and stays a number unless it is changed", async () => {
  expect(await recorded(() => ({ card: Number(CARD), total: 16 }))).toContain('{"card":"[card]","total":16}');
});

test.each([
  ["postgres://app:s3cret@db.example/shop", "postgres://app:[redacted]@db.example/shop"],
  ["redis://:p@ss:w@cache:6379/0", "redis://:[redacted]@cache:6379/0"],
  ["Invalid URL: mysql://app:a/b#c@db/x", "Invalid URL: mysql://app:[redacted]@db/x"],
  [`https://ghp_${"a".repeat(36)}@github.com/x`, "https://[redacted]@github.com/x"],
  ["https://a.example/?api_key=abc&page=2", "https://a.example/?api_key=[redacted]&page=2"],
  ["https://a.example/?access_token=a&token=b", "https://a.example/?access_token=[redacted]&token=[redacted]"],
  ["https://a.example/?client_secret=a&page_token=b", "https://a.example/?client_secret=[redacted]&page_token=b"],
  ["libsql://db.example?authToken=abc&tls=1", "libsql://db.example?authToken=[redacted]&tls=1"],
  ["jdbc:sqlserver://db;user=a;Password=abc;x=1", "jdbc:sqlserver://db;user=a;Password=[redacted];x=1"],
  ...["http://localhost:8787/@ada?to=a@b.example", "ssh://git@github.com/x", "http://[::1]:80/@x"].map((url) => [
    url,
    url,
  ]),
])("%s is recorded as %s", (url, expected) => {
  expect(redact(url)).toBe(expected);
});

test("a secret is known by its variable's name, or as the password in a variable's URL", async () => {
  const env = {
    SECRET_KEY_BASE: "hunter2-base-value",
    SLACK_WEBHOOK_URL: "https://hooks.example/hunter2",
    PRIVATE_KEY: "hunter2\nsecond line",
    DATABASE_URL: "postgres://app:hunter2-password@db/shop",
    TOKEN_URL: "https://login.example/token",
  };
  const trace = await recorded(() => [JSON.stringify(env), "Wrong password hunter2-password"], { env });
  expect([trace.includes("hunter2"), trace.includes(env.TOKEN_URL)]).toEqual([false, true]);
});

test("a line that is logged outside a run is redacted too", () => {
  const written = vi.spyOn(console, "warn").mockImplementation(() => {});
  onTestFinished(() => written.mockRestore());
  mockTask(task({ id: "job", run() {} }), settings);
  logger.warn(`Charging with ${KEY}`, { card: CARD });
  expect(written.mock.calls).toEqual([["Charging with [redacted]", { card: "[card]" }]]);
});

test("an eval's report is redacted, and its scorers see the real output", async () => {
  const target = task({ id: "job", run: () => `${CARD} ${KEY}` });
  const echo = scorer({ name: "echo", score: ({ output }) => ({ score: output.includes(CARD), reason: output }) });
  const defined = evals.define({ id: "it", target, dataset: [{ input: null }], scorers: [echo] });
  const app = mockTask(target, { ...settings, evals: [defined] });
  const { id } = await evals.start({ eval: "it" });
  await app.advance("1m");
  expect((await evals.results(id)).data[0].trials).toMatchObject([
    { output: "[card] [redacted]", scores: [{ value: 1, reason: "[card] [redacted]" }] },
  ]);
});

test.each([
  ["Stint's", generateText],
  ["a plain", (options) => step("ask", () => plainGenerateText(options).then(() => null))],
])("recordInputs and recordOutputs cover the tools of %s call", async (_, generate) => {
  const model = scriptedModel([{ toolCalls: [{ name: "lookup", input: { name: "Ada" } }] }, "Done."]);
  const lookup = tool({ inputSchema: z.object({ name: z.string() }), execute: () => "Lovelace" });
  const telemetry = { recordInputs: false, recordOutputs: false };
  const trace = await recorded(async () => {
    await generate({ model, prompt: "Go", tools: { lookup }, stopWhen: isStepCount(2), telemetry });
  });
  expect(trace).toContain('"kind":"tool"');
  expect(trace).not.toMatch(/Ada|Lovelace/);
});
