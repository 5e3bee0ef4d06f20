import { expect, test } from "vitest";
import { z } from "zod";
import { scorer, scorers } from "../../src/evals/scorers.ts";
import { changeOf, estimateDifference, estimateScore } from "../../src/evals/statistics.ts";
import { seeded } from "../engine/programs.ts";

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
  [contains(), { output: "Tents and ropes", expected: ["tents", "socks"] }, 0.5],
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
  expect(() => scorer({ name: "feedback", score: () => 1 })).toThrow(/kept for/);
  expect(() => scorer({ name: "a" })).toThrow(/score: Expected a function/);
  expect(() => scorers.rubric({ model: "a" })).toThrow(/a rubric/);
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
