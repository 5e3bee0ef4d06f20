import { expect, test } from "vitest";
import { z } from "zod";
import { scorer, scorers } from "../../src/evals/scorers.ts";
import { changeOf, estimateDifference, estimateScore, meansOf } from "../../src/evals/statistics.ts";
import { summarize } from "../../src/evals/summary.ts";
import { chat } from "../../src/index.ts";
import { mockChatAgent, scriptedModel } from "../../src/testing/index.ts";
import { seeded } from "../harness/seeded.ts";

const { exactMatch, contains, schemaValid, toolCalled } = scorers;
const schema = z.object({ n: z.number() });
const toolCalls = [{ name: "refund", input: { amount: 5, to: "card" }, status: "denied" }];

test.each([
  [exactMatch(), { output: " Yes\n", expected: "Yes" }, 1],
  [exactMatch(), { output: "yes", expected: "Yes" }, 0],
  [exactMatch({ ignoreCase: true }), { output: "yes", expected: "Yes" }, 1],
  [exactMatch(), { output: 42, expected: "42" }, 1],
  [exactMatch(), { output: { a: 1, b: [] }, expected: { b: [], a: 1 } }, 1],
  [exactMatch(), { output: "a", expected: [] }, 0],
  [exactMatch(), { output: { a: 1, b: 1.5 }, expected: '{ "b": 1.50, "a": 1 }' }, 1],
  [exactMatch(), { output: true, expected: "TRUE" }, 1],
  [exactMatch(), { output: "1.0", expected: "1" }, 0],
  [contains(), { output: "It's on its way", expected: "it’s on\u00a0its way" }, 1],
  [contains(), { output: "Tents and ropes", expected: ["tents", "socks"] }, 0.5],
  [contains(), { output: "Ropes", expected: ["tents", "", " "] }, 0],
  [contains({ text: "tent" }), { output: { item: "tent" } }, 1],
  [schemaValid({ schema }), { output: '{"n":1}' }, 1],
  [schemaValid({ schema }), { output: { n: "1" } }, 0],
  [toolCalled({ tool: "refund", input: { amount: 5 } }), { toolCalls }, 1],
  [toolCalled({ tool: "refund", input: { amount: 6 } }), { toolCalls }, 0],
  [toolCalled(), { toolCalls, expected: "lookup" }, 0],
])("a shipped scorer scores (%#)", async ({ score }, args, value) => {
  const given = await score(args);
  expect(Number(given.score ?? given)).toBe(value);
});

test("nothing to compare with is an error, and a bad scorer is refused when it is made", () => {
  for (const { score } of [exactMatch(), contains(), toolCalled()])
    expect(() => score({ output: "a", toolCalls })).toThrow(/nothing to compare/);
  expect(() => contains().score({ output: "a", expected: " " })).toThrow(/nothing to compare/);
  expect(() => toolCalled().score({ toolCalls, expected: ["refund"] })).toThrow(/not a tool's name/);
  expect(() => scorer({ name: "feedback", score: () => 1 })).toThrow(/kept for/);
  expect(() => scorer({ name: "a" })).toThrow(/score: Expected a function/);
  expect(() => scorers.rubric({ model: "a" })).toThrow(/a rubric/);
});

test("under stint/test, no live judge takes the agent's scripted replies", async () => {
  const agent = chat.agent({
    id: "judged",
    scorers: [scorers.rubric({ model: "openai/gpt-5", rubric: "It is kind." })],
    run: ({ messages, streamText }) => streamText({ model: "openai/gpt-5", messages }),
  });
  const app = mockChatAgent(agent, { model: scriptedModel(["One.", "Two."]) });
  expect([(await app.send("Hi")).text, (await app.send("More")).text]).toEqual(["One.", "Two."]);
});

test("a case counts once, however many trials it has, and is compared only with itself", () => {
  const standing = (values, baseline) => {
    const trials = values.map((a) => ({ failed: false, durationMs: 1, scores: { a } }));
    return {
      trials,
      means: meansOf(
        trials.map(({ scores }) => scores),
        ["a"],
      ),
      baseline,
    };
  };
  const cases = [standing([1, 1, 0, null], { a: 1 }), standing([1], { a: 0 }), standing([0], null)];
  const [summary] = summarize(cases, { scorers: ["a"], trials: 4, baseline: "earlier" }).scores;
  expect(summary).toMatchObject({ ...estimateScore([2 / 3, 1, 0]), errors: 1 });
  expect(summary.difference).toMatchObject({ mean: expect.closeTo(1 / 3), cases: 2, better: 1, worse: 1 });
});

test("a few passes do not claim certainty", () => {
  expect(estimateScore([1, 1, 1, 1, 1])).toEqual({ mean: 1, low: expect.closeTo(0.506, 3), high: 1, cases: 5 });
  expect(estimateScore([])).toEqual({ mean: null, low: null, high: null, cases: 0 });
  expect(estimateDifference([1, 1]).low).toBeLessThan(0);
  expect(estimateDifference(Array(10).fill(1)).low).toBeGreaterThan(0);
  expect([changeOf({ a: 1, b: 0 }, { a: 0, b: 1 }), changeOf({ a: null }, { a: 1 })]).toEqual(["mixed", null]);
});

test.each([
  [5, 0.9],
  [20, 0.5],
  [100, 0.95],
])("with %i cases that pass at %f, the interval holds the truth about 95 times in 100", (cases, rate) => {
  const random = seeded(1);
  const estimates = Array.from({ length: 2000 }, () =>
    estimateScore(Array.from({ length: cases }, () => Number(random() < rate))),
  );
  expect(estimates.filter(({ low, high }) => low <= rate && rate <= high).length / 2000).toBeGreaterThan(0.9);
});
