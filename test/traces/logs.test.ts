import { describe, expect, test } from "vitest";
import { allPages, DRIVERS, outline, traceApp } from "./app.ts";

describe.each(DRIVERS)("logs in the %s store", (driver) => {
  const app = traceApp(driver);
  const search = async (query) =>
    (await allPages(app, `/v1/logs?${new URLSearchParams(query)}`)).map(({ message }) => message);

  test("logger.trace holds what happens inside it, through a wait and an eviction, and notes a throw", async () => {
    const run = await app.work([
      [
        "trace",
        "order",
        [
          ["step", "pay", [["log", "paid"]]],
          ["wait", "1h"],
          ["child", [["log", "below"]]],
        ],
      ],
      ["try", ["trace", "risky", [["fail", "No."]]]],
    ]);
    await expect.poll(async () => outline(await run.spans())).toContain("    wait wait running");
    await app.runtime.evict("StintRun", run.id);
    await app.advance(3_600_000, run.address);
    const spans = await app.traced(run, 2);
    expect(outline(spans)).toEqual([
      "run work ok",
      "  span order ok",
      "    step pay ok",
      "      log paid ok",
      "    wait wait ok",
      "    subtask work ok",
      "      run work ok",
      "        log below ok",
      "  span risky error",
    ]);
    const [order, risky] = spans.filter(({ kind }) => kind === "span");
    expect(Date.parse(order.endedAt) - Date.parse(order.startedAt)).toBeGreaterThanOrEqual(3_600_000);
    expect(order.attributes).toEqual({ fields: { name: "order", done: true } });
    expect(risky.attributes.error.message).toBe("No.");
  });

  test("a span that is open when its run is cancelled ends with it", async () => {
    const run = await app.work([["trace", "long", [["wait", "1d"]]]]);
    await run.until("WAITING");
    await app.post(`${run.path}/cancel`);
    expect(outline(await app.traced(run))).toEqual([
      "run work canceled",
      "  span long canceled",
      "    wait wait canceled",
    ]);
  });

  test("a retry of the function adds the lines that differ, and repeats none", async () => {
    const run = await app.work([
      ["log", "start"],
      ["step", "a"],
      ["log", "same"],
      ["logAttempt"],
      ["throwOnce"],
      ["log", "end"],
    ]);
    const lines = (await app.traced(run)).filter(({ kind }) => kind === "log").map(({ name }) => name);
    expect(lines).toEqual([
      "start",
      "same",
      "attempt 1",
      "Attempt 1 of the run failed, and will be retried",
      "attempt 2",
      "end",
    ]);
  });

  test("what is huge, cyclic or not text is cut and marked, and the run and its later events go on", async () => {
    const run = await app.work([["hostile"], ["log", "after"]]);
    const spans = await app.traced(run);
    expect([spans[0].status, spans.length, spans.at(-1).name]).toEqual(["ok", 24, "after"]);
    expect(Math.max(...spans.map((span) => JSON.stringify(span).length))).toBeLessThan(20_000);
    const fields = Object.fromEntries(spans.map(({ name, attributes }) => [name, attributes.fields]));
    expect(fields).toMatchObject({
      huge: { value: expect.stringMatching(/x…\[cut]$/) },
      cyclic: { value: { self: "[circular]" } },
      proxy: "[unreadable]",
      getter: "[unreadable]",
      bytes: { value: expect.stringMatching(/…\[cut]$/) },
      big: { value: `1${"0".repeat(30)}` },
      error: { value: { name: "TypeError", message: "Oops." } },
    });
    expect(JSON.stringify(fields.deep)).toContain("[cut]");
  });

  test("long lines are written, and read back, in pieces that the store takes", async () => {
    const text = "\0".repeat(16_000);
    const sent = app.wire.requests.length;
    const run = await app.work(Array(12).fill(["log", text, { text }]));
    await app.traced(run);
    const sizes = [];
    for (const { body } of app.wire.requests.slice(sent))
      JSON.parse(body || "0", (key, value) => (key === "value" && value.length ? sizes.push(value.length) : value));
    expect(Math.max(0, ...sizes)).toBeLessThan(2_000_000 / 3);

    const logs = `/v1/logs?runId=${run.id}`;
    expect((await app.get(logs)).data.length).toBeLessThan(12);
    expect(await allPages(app, logs)).toHaveLength(12);
  });

  test("lines are found by their words and fields, in any case, and narrowed by level, task, run and time", async () => {
    const first = await app.work([
      ["log", "Zürich order shipped", { carrier: "DHL", count: 12 }],
      ["child", [["log", "ZÜRICH order held", {}, "error"]]],
    ]);
    await app.traced(first, 2);
    await app.advance(2 * 3_600_000);
    const odd = `100% "sure" _' OR 1=1 --${"é".repeat(100)}`;
    const second = await app.work(
      [
        ["log", "order from Zürich", {}, "warn"],
        ["log", odd],
      ],
      { task: "other" },
    );
    await app.traced(second);

    const [shipped, held, from] = ["Zürich order shipped", "ZÜRICH order held", "order from Zürich"];
    expect(await search({ q: " zürich  ORDER ", limit: 1 })).toEqual([from, held, shipped]);
    expect(await search({ q: '"zürich order"' })).toEqual([held, shipped]);
    expect(await search({ q: "dhl 12" })).toEqual([shipped]);
    expect(await search({ q: "zürich", level: "Warning" })).toEqual([from, held]);
    expect(await search({ q: "zürich", task: "other" })).toEqual([from]);
    expect(await search({ q: "zürich", since: "1h" })).toEqual([from]);
    expect(await search({ q: "zürich", until: "1 hour ago" })).toEqual([held, shipped]);
    expect(await search({ runId: first.id, limit: 1 })).toEqual([held, shipped]);
    expect(await search({ q: odd })).toEqual([odd]);
    expect(await search({ q: "z%h" })).toEqual([]);
    expect((await app.call("traces.logs", { q: "dhl" })).data).toMatchObject([
      { level: "info", fields: { count: 12 }, runId: first.id, task: "work" },
    ]);
  });

  test("a function's lines past 10,000 are dropped with a warning, and a search reads a bounded number at a time", async () => {
    await app.traced(await app.work([["log", "the needle"]]));
    const runs = await Promise.all([10_005, 10_000].map((count) => app.work([["logMany", count, "hay"]])));
    await expect
      .poll(() => app.sql("SELECT count(*) AS lines FROM stint_spans WHERE name GLOB 'hay*'"))
      .toEqual([{ lines: 20_000 }]);
    await expect
      .poll(() => search({ runId: runs[0].id, level: "warn" }))
      .toEqual([expect.stringContaining("The rest are dropped")]);

    expect(await app.get("/v1/logs?q=needle")).toEqual({ data: [], nextCursor: expect.any(String) });
    expect(await search({ q: "needle" })).toEqual(["the needle"]);
  });
});

describe.each(DRIVERS)("with the clock frozen, in the %s store", (driver) => {
  const app = traceApp(driver, { FROZEN_AT: Date.now() + 86_400_000 });

  test("spans come in the order that they began, through an eviction", async () => {
    const steps = ["a", "b"].map((name) => [
      "step",
      name,
      [
        ["log", `in ${name}`],
        ["effect", name],
      ],
    ]);
    const run = await app.work(
      [["log", "first"], ["all", steps], ["approval"], ["log", "second"], ["step", "c", [["log", "in c"]]]],
      { options: {} },
    );
    const ring = async (read) => {
      await app.probe(run.address, "ring");
      return read();
    };
    await expect.poll(() => ring(async () => (await run.read()).pendingApprovals)).toHaveLength(1);
    await app.crash();
    await app.post(`${run.path}/approvals/${(await run.read()).pendingApprovals[0].id}`, { approved: true });
    await expect.poll(() => ring(async () => (await run.read()).status)).toBe("COMPLETED");

    await expect
      .poll(async () => app.advance(1000, run.address).then(async () => (await run.spans())[0]?.status))
      .toBe("ok");
    const spans = await run.spans();
    expect(new Set(spans.flatMap(({ startedAt, endedAt }) => [startedAt, endedAt])).size).toBe(1);
    expect(spans.map(({ name }) => name)).toEqual([
      "work",
      "first",
      "a",
      "b",
      "in a",
      "in b",
      "ship",
      "second",
      "c",
      "in c",
    ]);
  });
});
