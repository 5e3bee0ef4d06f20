import Papa from "papaparse";
import { beforeAll, describe, expect, test } from "vitest";
import { RUN_STATUSES } from "../../src/platform/run-status.ts";
import { userMessage } from "../harness/stock-client.ts";
import { billed, httpError } from "../harness/world.ts";
import { DRIVERS, traceApp } from "./app.ts";

const HOUR = 3_600_000;
/** Costs its input tokens × $2 a million. */
const using = (tokens) => ["Hi", billed("house-model", { prompt_tokens: tokens, completion_tokens: 0 })];
const FORMULAS = ["=1+1", "+1", "-1", "@SUM(A1)", "=A\nB", 'a,"b"'];

describe.each(DRIVERS)("queries on the %s store", (driver) => {
  const app = traceApp(driver);
  const refusal = async (body) => {
    const { status, body: answer } = await app.request("POST", "/v1/query", { body });
    expect(status).toBe(400);
    return answer.error.message;
  };
  let start;

  beforeAll(async () => {
    // Ten minutes past an hour, so that nothing straddles a bucket.
    start = Math.ceil(Date.now() / HOUR) * HOUR;
    await app.advance(start + 600_000 - Date.now());
    const twenty = Array.from({ length: 20 }, (_, index) => using((((index * 7) % 20) + 1) * 100));
    await app.traced(
      await app.work(
        twenty.map(() => ["generate"]),
        { scope: "big", replies: twenty, options: { tags: ["acme", "eu"] } },
      ),
    );

    await app.advance(2 * HOUR);
    await app.traced(
      await app.work([["generate"], ["fail", "No.", "Refused"]], {
        task: "other",
        scope: "small",
        replies: [using(500)],
        options: { tags: ["acme"] },
      }),
    );
    await app.traced(await app.work([["generate"]], { task: "other", scope: "unpriced", replies: ["Hi"] }));
    const chat = await app.chat([using(1000), httpError(401)], { subject: "bob" });
    await chat.send({ messages: [userMessage("One")] });
    await chat.send({ messages: [userMessage("Two")] });
    await app.traced(chat, 2);
  });

  test("group and aggregate", async () => {
    const select = [
      "count",
      "sum(inputTokens)",
      "mean(inputTokens)",
      "min(inputTokens)",
      "max(inputTokens)",
      "p50(inputTokens)",
      "p95(inputTokens)",
      "p99.9(inputTokens)",
      "sum(cost)",
      "distinct(model)",
    ];
    const { columns, data, truncated } = await app.post("/v1/query", {
      from: "modelCalls",
      select,
      groupBy: ["task"],
      where: { task: { not: null } },
    });
    expect([columns, truncated]).toEqual([["task", ...select], false]);
    expect(data.map(Object.values)).toEqual([
      ["other", 2, 511, 255.5, 11, 500, 11, 500, 500, 0.001, 2],
      ["work", 20, 21_000, 1050, 100, 2000, 1000, 1900, 2000, expect.closeTo(0.042, 8), 1],
    ]);
    expect(
      await app.query({
        from: "modelCalls",
        where: { model: "unpriced" },
        select: ["sum(cost)", "p50(cost)", "sum(unpricedCalls)"],
      }),
    ).toEqual([{ "sum(cost)": null, "p50(cost)": null, "sum(unpricedCalls)": 1 }]);
  });

  test("runs and turns have their status, owner and cost", async () => {
    expect(
      await app.query({
        from: "runs",
        groupBy: ["task", "status", "errorName"],
        select: ["sum(cost)", "sum(treeCost)", "sum(failed)"],
        where: { task: "other" },
      }),
    ).toEqual([
      {
        task: "other",
        status: "COMPLETED",
        errorName: null,
        "sum(cost)": null,
        "sum(treeCost)": null,
        "sum(failed)": 0,
      },
      {
        task: "other",
        status: "FAILED",
        errorName: "Refused",
        "sum(cost)": 0.001,
        "sum(treeCost)": 0.001,
        "sum(failed)": 1,
      },
    ]);
    expect(
      await app.call("traces.query", {
        from: "turns",
        groupBy: ["agent", "owner"],
        select: ["count", "mean(failed)", "sum(cost)"],
      }),
    ).toMatchObject({
      data: [{ agent: "support", owner: "bob", count: 2, "mean(failed)": 0.5, "sum(cost)": 0.002 }],
    });
  });

  test("a row counts under each of its tags, and once under a filter", async () => {
    expect(await app.query({ from: "runs", groupBy: ["tag"], orderBy: ["-count", "tag"] })).toEqual([
      { tag: "acme", count: 2 },
      { tag: "eu", count: 1 },
      { tag: null, count: 1 },
    ]);
    const count = async (tag) => (await app.query({ from: "runs", where: { tag } }))[0].count;
    expect([await count(["acme", "eu"]), await count({ not: "eu" }), await count(null), await count([])]).toEqual([
      2, 2, 1, 0,
    ]);
  });

  test("time buckets, windows, bounds, order and limit", async () => {
    const at = (hours) => new Date(start + hours * HOUR).toISOString();
    expect(await app.query({ from: "modelCalls", bucket: "1h" })).toEqual([
      { time: at(0), count: 20 },
      { time: at(2), count: 4 },
    ]);
    expect(new Date((await app.query({ from: "runs", bucket: "1w" }))[0].time).getUTCDay()).toBe(1);
    const spaced = at(1).slice(0, 16).replace("T", " ");
    for (const since of [
      "1h",
      "1 hour ago",
      at(1),
      spaced,
      `${spaced} UTC`,
      `${spaced.replaceAll("-", "/")}:00+00:00`,
    ]) {
      expect(await app.query({ from: "runs", since }), since).toEqual([{ count: 2 }]);
    }
    expect(await app.query({ from: "runs", until: at(1) })).toEqual([{ count: 1 }]);
    const listed = {
      from: "modelCalls",
      select: ["inputTokens", "startedAt"],
      where: { inputTokens: { gt: 100, lte: "400" }, model: { contains: "HOUSE" } },
      orderBy: ["inputTokens desc"],
      limit: 2,
    };
    expect(await app.post("/v1/query", listed)).toMatchObject({
      data: [{ inputTokens: 400, startedAt: expect.stringContaining(at(0).slice(0, 13)) }, { inputTokens: 300 }],
      truncated: true,
    });
  });

  test("names are read as people type them", async () => {
    const clean = {
      from: "modelCalls",
      select: ["count", "sum(inputTokens)"],
      groupBy: ["promptVersion"],
      where: { status: "ok" },
    };
    const typed = {
      from: " Model calls",
      select: "COUNT(*), Sum( input_tokens ),",
      groupBy: "prompt version",
      where: { Status: " OK " },
    };
    expect(await app.post("/v1/query", typed)).toEqual(await app.post("/v1/query", clean));
    expect(await app.query({ from: "runs", where: { status: "failed" } })).toEqual([{ count: 1 }]);
  });

  test.each([
    [{ from: "spans" }, /from.*runs.*turns.*modelCalls/],
    [{ groupBy: ["model"] }, /runs has no field "model". It has: id, task, agent/],
    [{ where: { "task; DROP TABLE stint_runs": 1 } }, /no field/],
    [{ where: { constructor: 1 } }, /no field/],
    [{ select: ["total(cost)"] }, /no aggregate "total"/],
    [{ select: ["constructor(cost)"] }, /no aggregate/],
    [{ select: ["p100(cost)"] }, /no aggregate/],
    [{ select: ["sum(task)"] }, /needs a number/],
    [{ select: ["task", "count"] }, /Add it to groupBy/],
    [{ select: ["sum(cost)", "distinct(tag)"] }, /sum\(cost\) would count a row more than once/],
    [{ from: "turns", where: { status: "failed" } }, /never "failed". Use one of: running, ok, error/],
    [{ where: { status: { not: "done" } } }, RUN_STATUSES.join(", ")],
    [{ select: [] }, /select is empty/],
    [{ orderBy: ["task"] }, /Use one of: count/],
    [{ where: { cost: { gt: "1 OR 1=1" } } }, /cost is a number/],
    [{ where: { cost: { above: 1 } } }, /gt, gte|above/],
    [{ since: "03/04/2027" }, /year first/],
    [{ since: "2027-02-30" }, /since is/],
    [{ since: "1h", until: "2h" }, /Swap them/],
    [{ bucket: "1ms" }, /at least a second/],
    [{ limit: 10_001 }, /limit/],
    [{ where: { task: Array(1001).fill("a") } }, /1,?000/],
  ])("%j is refused with its fix", async (body, message) => {
    expect(await refusal({ from: "runs", ...body })).toMatch(message);
  });

  test("a filter's values stay values, however many", async () => {
    const odd = ["' OR 1=1 --", '"); DROP TABLE stint_runs; --', "%", "\ud800", ...Array(995).keys()];
    expect(await app.query({ from: "runs", where: { task: [...odd, "work"] } })).toEqual([{ count: 1 }]);
    for (const value of odd.slice(0, 4))
      expect(await app.query({ from: "runs", where: { task: { contains: value } } })).toEqual([{ count: 0 }]);
  });

  test("a result that is too large for the store to send is truncated", async () => {
    await app.sql(`WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 2000)
      INSERT INTO stint_scores (id, revision, source, path, tags, origin, scorer, reason, created_at)
      SELECT i, 0, '', '', '[]', 'feedback', 'rating', printf('%.2000c', '語'), ${start} + i FROM n`);
    const { data, truncated } = await app.post("/v1/query", {
      from: "scores",
      select: "createdAt, reason",
      limit: 2000,
    });
    expect([truncated, data.length > 1000]).toEqual([true, true]);
    expect(data.map(({ createdAt }) => Date.parse(createdAt))).toEqual(data.map((_, index) => start + 2000 - index));
  });

  test("no cell of a CSV is a formula", async () => {
    await app.advance(HOUR);
    await app.traced(await app.work([], { options: { tags: FORMULAS } }));
    const body = { from: "runs", groupBy: ["tag"], select: ["count", "max(errorName)"], since: "30m" };
    const { body: csv } = await app.request("POST", "/v1/query", { body: { ...body, format: "CSV" } });
    expect(Papa.parse(csv.trim()).data).toEqual([
      ["tag", "count", "max(errorName)"],
      ...FORMULAS.toSorted().map((tag) => [tag.startsWith("a") ? tag : `'${tag}`, "1", ""]),
    ]);
    expect((await app.request("POST", "/v1/query", { body, headers: { accept: "text/csv" } })).body).toBe(csv);
  });
});
