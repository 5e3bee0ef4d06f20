import { describe, expect, test } from "vitest";
import { latestTime, nextTime, readCron } from "../../src/schedules/cron.ts";

function timesOn(pattern, from, to) {
  const spec = readCron({ pattern, timezone: "America/New_York" });
  const times = [];
  for (let now = Date.parse(from) - 1; ; ) {
    const next = nextTime(spec, now);
    expect(next).toBeGreaterThan(now);
    if (next >= Date.parse(to)) return times;
    expect([latestTime(spec, next), latestTime(spec, next + 59_999)]).toEqual([next, next]);
    times.push(new Date(next).toISOString());
    now = next;
  }
}

describe("in New York", () => {
  const autumn = ["2026-11-01T00:00-04:00", "2026-11-02T00:00-05:00"];

  test("a time that the clocks skip fires once, after the gap", () => {
    expect(timesOn("30 2 * * *", "2027-03-14T00:00-05:00", "2027-03-15T00:00-04:00")).toEqual([
      "2027-03-14T07:00:00.000Z",
    ]);
  });

  test("a time that comes twice fires once", () => {
    expect(timesOn("30 1 * * *", ...autumn)).toEqual(["2026-11-01T05:30:00.000Z"]);
  });

  test("every half hour fires 50 times in a day of 25 hours", () => {
    expect(timesOn("*/30 * * * *", ...autumn)).toHaveLength(50);
  });
});

test("a cron and a time zone are taken as people type them", () => {
  expect(readCron({ pattern: "  0 9\t* *  mon-FRI ", timezone: " america/new york" })).toEqual({
    pattern: "0 9 * * mon-FRI",
    timezone: "America/New_York",
  });
  expect(nextTime(readCron("@daily"), 1)).toBe(86_400_000);
});

test.each(["every day", "", "* * * *", "* * * * * *", "61 * * * *", "0 0 30 2 *", "2099-01-01T00:00:00", undefined])(
  "%j is refused, with an example",
  (pattern) => expect(() => readCron({ pattern })).toThrow(/is not a valid cron: .+ such as "0 9 \* \* 1-5"/),
);

test("an unknown time zone is refused", () => {
  expect(() => readCron({ pattern: "* * * * *", timezone: "Paris" })).toThrow(/"Paris" is not a time zone/);
});
