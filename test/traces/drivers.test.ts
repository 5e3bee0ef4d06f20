import { createClient } from "@libsql/client/web";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { PROVIDER_KEY, SECRET, sharedApp } from "../harness/app.ts";
import { Sqld } from "../harness/sqld.ts";
import { userMessage } from "../harness/stock-client.ts";
import { callTool, httpError } from "../harness/world.ts";

const sqld = new Sqld();
beforeAll(() => sqld.start());
afterAll(() => sqld.stop());

/** A trace as indented lines. */
function outline(spans, parentId = spans[0]?.parentId, depth = 0) {
  return spans
    .filter((span) => span.parentId === parentId)
    .flatMap(({ id, kind, name, status }) => [
      `${"  ".repeat(depth)}${kind} ${kind === "llm" ? "" : `${name} `}${status}`,
      ...outline(spans, id, depth + 1),
    ]);
}

async function allPages(app, path) {
  const items = [];
  for (let page = await app.get(path); ; page = await app.get(`${path}&cursor=${page.nextCursor}`)) {
    items.push(...page.data);
    if (!page.nextCursor) return items;
  }
}

describe.each(["embedded", "libSQL"])("the %s trace store", (driver) => {
  const app = sharedApp(() => ({ bindings: driver === "libSQL" ? { LIBSQL_URL: sqld.url } : {} }));

  test("one trace follows a turn through its model calls, tools, approval and subtask, with nothing twice", async () => {
    const scope = crypto.randomUUID();
    const chat = await app.chat([
      [callTool("refund", { amount: 5 })],
      [callTool("research", { scope, topic: "owls", nap: "10ms" })],
      httpError(503),
      ["All done."],
    ]);
    await chat.send({ messages: [userMessage("Refund me")] });
    await chat.answer((await chat.read()).pendingApprovals[0].id, { approved: true, reason: "Fair." });

    await expect
      .poll(async () => outline(await chat.spans()))
      .toEqual([
        "turn support ok",
        "  log responding ok",
        "  llm ok",
        "  approval refund ok",
        "  log responding ok",
        "  tool refund ok",
        "  llm ok",
        "  subtask research ok",
        "    run research ok",
        "      step search ok",
        "      wait wait ok",
        "  llm error",
        "  llm ok",
      ]);
    const spans = await chat.spans();
    const attributes = (kind) => spans.findLast((span) => span.kind === kind).attributes;
    expect(attributes("approval")).toMatchObject({
      outcome: "approved",
      actor: "alice",
      reason: "Fair.",
      input: { amount: 5 },
    });
    expect(attributes("tool")).toMatchObject({ input: { amount: 5 }, output: "refund done" });
    expect(attributes("llm")).toMatchObject({
      "gen_ai.request.model": chat.id,
      "gen_ai.usage.input_tokens": 11,
      "gen_ai.usage.output_tokens": 7,
      "gen_ai.input.messages": [{ role: "tool" }],
      "gen_ai.output.messages": [{ parts: [{ type: "text", content: "All done." }] }],
    });
    const subtask = await app.run(attributes("run").runId).spans();
    expect(outline(subtask)).toEqual(["run research ok", "  step search ok", "  wait wait ok"]);
  });

  test("a run's failed attempts and logs are traced, with secrets removed and odd text kept as text", async () => {
    const scope = crypto.randomUUID();
    const odd = `'); DROP TABLE stint_spans; -- "é😀" \\ \n`;
    app.world.plan(scope, "work", httpError(500, "Once."));
    const actions = [
      ["log", odd, { key: SECRET, nested: [PROVIDER_KEY], lone: "\ud800" }],
      ["step", "work"],
      ["throwOnAttempt", [1]],
    ];
    const run = await app.trigger("script", { actions }, scope);

    await expect.poll(async () => (await run.spans())[0]?.status).toBe("ok");
    const spans = await run.spans();
    expect(spans.map(({ kind, status }) => `${kind} ${status}`)).toEqual([
      "run ok",
      "log ok",
      "step error",
      "step ok",
      "log error",
    ]);
    expect(spans[1]).toMatchObject({
      name: odd,
      attributes: { level: "info", fields: { key: "[redacted]", nested: ["[redacted]"] } },
    });
    expect(spans[2].attributes.error.message).toBe("Once.");
    expect(JSON.stringify(spans)).not.toContain(SECRET);
  });

  test("a trace of 250 spans is written in bulk, and paged in order", async () => {
    const run = await app.trigger("script", {
      actions: Array.from({ length: 250 }, (_, index) => ["log", `${index}`]),
    });
    await expect.poll(async () => (await run.spans()).length).toBe(251);
    const spans = await allPages(app, `/v1/runs/${run.id}/trace?limit=60`);
    expect(spans.slice(1).map(({ name }) => Number(name))).toEqual([...Array(250).keys()]);
  });

  test("runs are listed newest first, filtered and paged", async () => {
    const ids = [];
    for (let index = 0; index < 5; index++) {
      ids.unshift((await app.trigger("echo")).id);
      await app.advance(1000);
    }
    const failed = await app.trigger("script", { actions: [["refuse", "No."]] });
    await expect
      .poll(async () => (await allPages(app, "/v1/runs?task=echo&status=completed&limit=2")).map(({ id }) => id))
      .toEqual(ids);
    await expect
      .poll(async () => (await app.get("/v1/runs?status=FAILED")).data)
      .toMatchObject([{ id: failed.id, taskIdentifier: "script", error: { message: "No." } }]);
    expect((await app.get(`/v1/runs?task=${encodeURIComponent("' OR 1=1 --")}`)).data).toEqual([]);
  });

  test("chats are listed by owner, and approvals by status", async () => {
    const chat = await app.chat([[callTool("refund", { amount: 9 })], ["No."]], { subject: "1234" });
    await chat.send({ messages: [userMessage("Refund me")] });
    const pending = async () => (await app.get("/v1/approvals")).data;
    await expect.poll(pending).toEqual((await chat.read()).pendingApprovals);
    await expect
      .poll(async () => (await app.get("/v1/chats?owner=1234")).data)
      .toMatchObject([{ id: chat.id, status: "waiting" }]);

    await app.post("/test/call", { path: "approvals.answer", args: [(await pending())[0], { approved: false }] });
    await expect.poll(pending).toEqual([]);
    expect((await app.get("/v1/approvals?status=denied")).data).toMatchObject([{ chatId: chat.id, actor: "operator" }]);
  });

  test("the cron trigger wakes a run whose alarm was lost", async () => {
    const run = await app.trigger("script", { actions: [["wait", "1h"]] });
    await expect.poll(async () => (await app.get("/v1/runs?status=WAITING")).data).toMatchObject([{ id: run.id }]);
    await expect.poll(async () => (await app.probe(run.address, "inspect")).alarmInMs).toBeGreaterThan(60_000);
    await app.probe(run.address, "loseAlarm");
    await app.advance(2 * 3_600_000);
    expect((await run.read()).status).toBe("WAITING");
    await app.request("GET", "/cdn-cgi/local/scheduled");
    await run.until("COMPLETED");
  });
});

describe("promise 8: while the trace store is down", () => {
  const app = sharedApp(() => ({ bindings: { LIBSQL_URL: sqld.url, LIBSQL_AUTH_TOKEN: "libsql-token-0123456789" } }));
  const backlog = async (address) =>
    (await app.probe(address, "sql", "SELECT max(tries) AS tries FROM outbox"))[0].tries;

  test("work goes on, its events wait through a crash, and each arrives once", async () => {
    await sqld.kill();
    const chat = await app.chat([["Unaffected."]]);
    expect((await chat.send({ messages: [userMessage("Hi")] })).body).toContain("Unaffected.");
    const run = await app.trigger("script", {
      actions: [
        ["step", "a"],
        ["step", "b"],
      ],
    });
    await run.until("COMPLETED");
    await expect.poll(() => backlog(run.address)).toBeGreaterThan(0);

    const { status, body } = await app.request("GET", "/v1/runs");
    expect([status, body.error.message]).toEqual([503, expect.stringContaining("Check LIBSQL_URL")]);

    await app.crash();
    await sqld.start();
    await app.advance(600_000, run.address, chat.address);
    await expect.poll(async () => outline(await run.spans())).toEqual(["run script ok", "  step a ok", "  step b ok"]);
    await expect
      .poll(async () => outline(await chat.spans()))
      .toEqual(["turn support ok", "  log responding ok", "  llm ok"]);

    const { rows } = await createClient({ url: sqld.url }).execute("SELECT status FROM stint_runs WHERE id = ?", [
      run.id,
    ]);
    expect(rows[0].status).toBe("COMPLETED");
  });

  test("a full outbox drops content first, never status, and counts what it dropped", async () => {
    await sqld.kill();
    const run = await app.trigger("chatty", { lines: 1400 });
    await run.until("COMPLETED");
    await sqld.start();
    await app.advance(600_000, run.address);
    await expect.poll(async () => (await run.spans())[0]?.status).toBe("ok");

    const spans = await allPages(app, `/v1/runs/${run.id}/trace?limit=1000`);
    const emptied = spans.filter(({ attributes }) => attributes.contentDropped);
    expect([spans.length, emptied.length > 100, spans[2].attributes.fields.text.length]).toEqual([1402, true, 15_000]);
    expect(spans[0].attributes.dropped).toEqual({ content: emptied.length, spans: 0, exports: 0 });
    expect(await app.get("/v1/health")).toMatchObject({ status: "degraded", dropped: { content: emptied.length } });
  });
});
