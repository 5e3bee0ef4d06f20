import { expect, test } from "vitest";
import { scaleOf } from "../../src/dashboard/web/trace/scale.ts";

const DAY = 86_400_000;
const node = (kind, start, end) => ({ span: { kind }, start, end });

test("a trace's axis is linear while work goes on, however slow", () => {
  const scale = scaleOf([node("run", 0, 60_000), node("step", 0, 60_000)], DAY);
  expect([scale.shortened, scale.placeOf(15_000), scale.timeAt(0.5)]).toEqual([false, 0.25, 30_000]);
});

test("a wait of days leaves room for the steps around it", () => {
  const end = 3 * DAY;
  const scale = scaleOf([node("step", 0, 500), node("wait", 500, end), node("step", end, end + 500)], end);
  expect(scale.shortened).toBe(true);
  expect(scale.placeOf(500)).toBeCloseTo(1 - scale.placeOf(end));
  expect(scale.placeOf(500)).toBeGreaterThan(0.3);
  expect(scale.timeAt(scale.placeOf(DAY))).toBeCloseTo(DAY);
  expect([scale.placeOf(-1), scale.placeOf(end + DAY)]).toEqual([0, 1]);
});
