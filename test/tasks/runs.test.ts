import { describe, expect, test } from "vitest";
import { sharedApp } from "../harness/app.ts";
import { callTool, drop, gate, httpError } from "../harness/world.ts";

const app = sharedApp();
const DAY = 86_400_000;

const start = (actions, plans, task) => app.script(actions, { plans, task });

describe("a run", () => {
  test("is triggered over HTTP, and read with the token that came back", async () => {
    const { id, publicAccessToken } = await app.post("/v1/tasks/echo/trigger", { payload: { hello: "world" } });
    await app.run(id).finished();
    expect(await app.get(`/v1/runs/${id}`, publicAccessToken)).toMatchObject({
      id,
      taskIdentifier: "echo",
      status: "COMPLETED",
      output: { hello: "world" },
      error: null,
      runOn: "object",
      pendingApprovals: [],
    });
  });

  test("is triggered and read from the team's own handler", async () => {
    const { id } = await app.call("echo.trigger", [1, 2]);
    await expect.poll(() => app.call("runs.retrieve", id)).toMatchObject({ status: "COMPLETED", output: [1, 2] });
    expect(await app.call("unlisted.trigger")).toMatchObject({ code: "unknown_task", message: /createApp/ });
    expect((await (await start([["retrieve", id]])).finished()).output).toEqual(["COMPLETED"]);
  });

  test("gives rich values as JSON", async () => {
    const { output } = await (await app.trigger("rich")).finished();
    expect(output).toEqual({ at: "1970-01-01T00:00:00.000Z", big: "18446744073709551616", set: [1], bytes: "AQ==" });
  });

  test("takes and returns a value of many rows", async () => {
    const text = "€".repeat(3_000_000);
    expect((await (await app.trigger("echo", { text })).finished()).output.text === text).toBe(true);
  });

  test("sleeps for days, and wakes with its steps kept", async () => {
    const run = await start([
      ["step", "before"],
      ["wait", "3d"],
      ["step", "after"],
    ]);
    await run.until("WAITING");
    await app.runtime.evict("StintRun", run.id);
    await app.advance(2 * DAY, run.address);
    expect([(await run.read()).status, run.names()]).toEqual(["WAITING", ["before"]]);
    await app.advance(DAY, run.address);
    await run.until("COMPLETED");
    expect(run.names()).toEqual(["before", "after"]);
  });

  test("is retried with its journal kept if its own code throws", async () => {
    const run = await start([
      ["step", "once"],
      ["throwOnAttempt", [1, 2]],
    ]);
    expect(await run.finished()).toMatchObject({ status: "COMPLETED", attempt: 3, output: ["once done", 3] });
    expect(run.names()).toEqual(["once"]);
  });

  test("fails when its attempts are used up, or at once on NonRetryableError", async () => {
    const spent = await (await start([["throwOnAttempt", [1, 2, 3]]])).finished();
    expect(spent).toMatchObject({ status: "FAILED", error: { message: "attempt 3 failed" } });
    const refused = await (await start([["refuse", "No."]])).finished();
    expect(refused).toMatchObject({
      status: "FAILED",
      attempt: 1,
      error: { name: "NonRetryableError", message: "No." },
    });
  });

  test("fails with an exhausted step: the two kinds of retry never multiply", async () => {
    const run = await start([["step", "doomed"]], { doomed: Array(9).fill(httpError(500, "Still down.")) });
    expect(await run.finished()).toMatchObject({ status: "FAILED", attempt: 1, error: { message: "Still down." } });
    expect(run.effects().map(({ attempt }) => attempt)).toEqual([1, 2, 3]);
  });

  test("that won a race with an hour's timer ends now, with no alarm before its retention ends", async () => {
    const run = await start([
      [
        "race",
        [
          ["wait", "1h"],
          ["step", "quick"],
        ],
      ],
    ]);
    expect((await run.finished()).output).toEqual(["quick done"]);
    await expect.poll(async () => (await app.probe(run.address, "inspect")).alarmInMs).toBeGreaterThan(29 * DAY);
  });

  test("that looks idle, but is awaiting something outside a step, carries on", async () => {
    const outside = gate();
    const run = await start(
      [
        [
          "race",
          [
            ["wait", "1h"],
            ["step", "quick"],
          ],
        ],
        ["undurable", "outside"],
        ["step", "last"],
      ],
      { outside: [outside] },
    );
    await run.until("WAITING");
    outside.open();
    await run.until("COMPLETED");
    expect(run.names()).toEqual(["quick", "outside", "last"]);
  });

  test.each(["script-in-object", "script-in-consumer"])("of %s is cancelled: its step is aborted", async (task) => {
    const slow = gate();
    const run = await start(
      [
        ["step", "slow"],
        ["step", "never"],
      ],
      { slow: [slow] },
      task,
    );
    await slow.reached;
    expect((await app.post(`/v1/runs/${run.id}/cancel`)).status).toBe("CANCELED");
    await expect.poll(() => app.post("/test/aborts", {})).toContain(`${run.scope}/slow`);
    expect(run.names()).toEqual(["slow"]);
  });
});

describe("subtasks", () => {
  test("a child's output and a child's failure are both results, and children inherit auth", async () => {
    const token = await app.token({ write: { tasks: ["script"] } }, { subject: "carol", claims: { plan: "pro" } });
    const actions = [
      [
        "all",
        [
          ["await", [["ctx"]]],
          ["await", [["refuse", "Not today."]]],
        ],
      ],
    ];
    const { id } = await app.post("/v1/tasks/script/trigger", { payload: { actions } }, token);
    const [[good, bad]] = (await app.run(id).finished()).output;

    const auth = { subject: "carol", claims: { plan: "pro" } };
    expect(good).toMatchObject({ ok: true, taskIdentifier: "script", output: [{ auth, run: { id: good.id } }] });
    expect(bad).toMatchObject({ ok: false, error: { name: "NonRetryableError", message: "Not today." } });
    expect(await app.run(bad.id).read()).toMatchObject({ status: "FAILED", parentRunId: id });
  });

  test("unwrap throws a child's failure, which fails the parent without retrying it", async () => {
    const run = await (await start([["unwrap", [["refuse", "Not today."]]]])).finished();
    expect(run).toMatchObject({
      status: "FAILED",
      attempt: 1,
      error: { message: expect.stringContaining("Not today.") },
    });
  });

  test("a child's bad payload is the parent's error", async () => {
    expect((await (await start([["badChild"]])).finished()).error.message).toMatch(/schema of task "research".*topic/);
  });

  test("cancelling a parent cancels the child that it awaits, and not one that it only triggered", async () => {
    const run = await start([
      ["trigger", [["wait", "9d"]]],
      ["await", [["wait", "9d"]]],
    ]);
    const awaited = await run.child();
    await app.post(`/v1/runs/${run.id}/cancel`);
    await awaited.until("CANCELED");
    await app.run((await run.spans()).find(({ kind }) => kind === "trigger").attributes.runId).until("WAITING");
  });

  test("a child that loses a race is cancelled", async () => {
    const run = await start([
      [
        "race",
        [
          ["await", [["wait", "9d"]]],
          ["wait", "1d"],
        ],
      ],
    ]);
    const child = await run.child();
    await app.advance(DAY, run.address);
    await child.until("CANCELED");
  });

  test("a trigger inside a step is not repeated by the step's retry", async () => {
    const run = await start([["triggerInStep", [["step", "child"]]]], { starter: [httpError(500)] });
    const [[childId]] = (await run.finished()).output;
    await app.run(childId).until("COMPLETED");
    expect(run.names().sort()).toEqual(["child", "starter", "starter"]);
  });

  test("a task that keeps triggering itself is stopped", async () => {
    expect((await (await app.trigger("endless")).finished()).error.message).toMatch(/nest at most 32 deep/);
  });
});

describe.each([false, true])("a model loop in a task, streaming: %s", (streaming) => {
  test("records each model call, tool and subtask, and a failed attempt's text appears nowhere", async () => {
    const scope = crypto.randomUUID();
    const fault = streaming ? ["Wrong", drop] : httpError(503);
    app.world.script(scope, [callTool("lookup"), callTool("research", { scope, topic: "owls" })], fault, ["Right."]);
    const run = await app.trigger("writer", { streaming }, scope);
    expect(await run.finished()).toMatchObject({ status: "COMPLETED", output: "Right." });
    expect([run.names().sort(), app.world.prompts(scope).length]).toEqual([["lookup", "publish", "search"], 3]);
  });
});
