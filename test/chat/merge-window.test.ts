import { expect, test } from "vitest";
import { nextWindowMs } from "../../src/ai/merge-window.ts";

test("a lone stream merges deltas for 16 ms, and a crowd's windows end in turn, none more than 200 ms away", () => {
  expect([0, 16, 32].map(nextWindowMs)).toEqual([16, 16, 16]);

  const crowd = Array.from({ length: 100 }, () => nextWindowMs(1000));
  expect(crowd.slice(0, 3)).toEqual([16, 20, 24]);
  expect(Math.max(...crowd)).toBe(200);

  expect(nextWindowMs(1200)).toBe(16);
});
