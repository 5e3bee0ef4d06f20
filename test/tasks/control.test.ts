import { describe, expect, test } from "vitest";
import { sharedApp } from "../harness/app.ts";
import { callTool, gate, httpError } from "../harness/world.ts";

const app = sharedApp({ bindings: { APP_HOOKS: true } });
const HOUR = 3_600_000;
const down = () => Array(3).fill(httpError(500, "Down."));
const tables = (address) => app.probe(address, "sql", "SELECT name FROM sqlite_master WHERE name = 'records'");

describe("retry", () => {
  test("goes on from the step that failed, and keeps a failure that the code had caught", async () => {
    const actions = [
      ["step", "first"],
      ["try", ["step", "optional"]],
      ["step", "second"],
      ["step", "broken"],
      ["step", "last"],
    ];
    const run = await app.script(actions, { plans: { optional: down(), broken: down() } });
    await run.until("FAILED");
    const before = run.effects().length;
    await app.post(`${run.path}/retry`);

    expect(await run.finished()).toMatchObject({ status: "COMPLETED", error: null, output: { 1: "caught" } });
    expect(run.names().slice(before)).toEqual(["broken", "last"]);
    expect(new Set(run.effects("broken").map(({ idempotencyKey }) => idempotencyKey)).size).toBe(1);
    await expect.poll(async () => (await run.spans())[0].status).toBe("ok");
    const sound = await app.script([]);
    await sound.finished();
    expect((await app.request("POST", `${sound.path}/retry`)).body.error.message).toMatch(/COMPLETED.*replay/);
  });

  test("rests quietly when it has to wait again", async () => {
    const run = await app.script(
      [
        [
          "unwrap",
          [
            ["step", "broken"],
            ["wait", "9d"],
          ],
        ],
      ],
      { task: "single", plans: { broken: down() } },
    );
    await run.until("FAILED");
    await app.post(`${run.path}/retry`);
    await run.until("WAITING");
    await expect.poll(() => app.probe(run.address, "inspect")).toMatchObject({ alarmInMs: null, awake: 0 });
  });

  test("keeps to the path that a caught failure led to", async () => {
    const actions = [
      [
        "orElse",
        ["step", "charge"],
        [
          "unwrap",
          [
            ["wait", "1h"],
            ["step", "compensate"],
          ],
        ],
      ],
    ];
    const run = await app.script(actions, { plans: { charge: down() } });
    const child = await run.child();
    await child.until("WAITING");
    await app.post(`${run.path}/cancel`);
    await child.until("CANCELED");
    await app.advance(HOUR);
    await app.post(`${run.path}/retry`);
    await run.until("COMPLETED");
    expect(run.names()).toEqual(["charge", "charge", "charge", "compensate"]);
  });

  test("reports progress afresh from the failure on", async () => {
    const actions = [
      ["metadata", "increment", "n"],
      ["orFail", ["step", "broken"], ["metadata", "set", "state", "failed"]],
      ["metadata", "set", "state", "done"],
    ];
    const run = await app.script(actions, { plans: { broken: down() } });
    expect((await run.finished()).metadata).toEqual({ n: 1, state: "failed" });
    await app.post(`${run.path}/retry`);
    expect((await run.finished()).metadata).toEqual({ n: 1, state: "done" });
  });

  test("never runs an approved tool again, even if its error ended the run", async () => {
    const scope = crypto.randomUUID();
    app.world.script(scope, [callTool("lookup")], ["Sorry."]);
    app.world.plan(scope, "lookup", httpError(500));
    const run = await app.trigger("writer", { approval: true, rethrow: true }, scope);
    await app.call("approvals.answer", (await run.until("WAITING")).pendingApprovals[0], { approved: true });
    await run.until("FAILED");
    await app.post(`${run.path}/retry`);
    expect([(await run.finished()).status, run.names()]).toEqual(["FAILED", ["lookup"]]);
  });

  test("counts against a rate limit", async () => {
    const run = await app.script([["refuse", "No."]], { task: "rated" });
    for (let retries = 0; retries < 2; retries++) await run.until("FAILED").then(() => app.post(`${run.path}/retry`));
    await expect.poll(() => app.get("/v1/queues/rated")).toMatchObject({ running: 0, queued: 1 });
  });

  test("reaches the subtask that failed, and the siblings that were cancelled with it", async () => {
    const sibling = gate();
    const broken = [{ ...httpError(500), pass: () => sibling.reached }, ...down().slice(1)];
    const actions = [
      [
        "all",
        [
          [
            "unwrap",
            [
              ["step", "kept"],
              ["step", "broken"],
            ],
          ],
          ["awaitBatch", [[[["step", "sibling"]]]]],
        ],
      ],
    ];
    const run = await app.script(actions, { plans: { broken, sibling: [sibling] } });
    await run.until("FAILED");
    await app.run(run.effects("sibling")[0].runId).until("CANCELED");
    await app.call("runs.retry", run.id);
    expect((await run.finished()).output).toMatchObject([[["kept done", "broken done"], [{ ok: true }]]]);
    expect(run.effects("kept")).toHaveLength(1);
  });
});

test("replay starts a new run from nothing, with the same payload and tags", async () => {
  const run = await app.script([["step", "work"]], { options: { tags: "again", idempotencyKey: "once" } });
  await run.finished();
  const replayed = app.run((await app.post(`${run.path}/replay`)).id);
  expect(await replayed.finished()).toMatchObject({ tags: ["again"], output: ["work done"] });
  expect(new Set(run.effects().map(({ idempotencyKey }) => idempotencyKey)).size).toBe(2);
});

test("delete stops a run, removes it with its subtasks and traces, and fails whoever waits for it", async () => {
  const grandparent = await app.script([
    [
      "await",
      [
        [
          "await",
          [
            ["log", "private"],
            ["wait", "9d"],
          ],
        ],
      ],
      "script",
      { tags: "doomed" },
    ],
  ]);
  const run = await grandparent.child();
  const child = await run.child();
  await expect.poll(async () => JSON.stringify(await child.spans())).toContain('"name":"private"');
  expect((await app.request("DELETE", run.path)).status).toBe(200);

  for (const { path } of [run, child]) await expect.poll(async () => (await app.request("GET", path)).status).toBe(404);
  expect((await grandparent.finished()).output).toMatchObject([{ ok: false, id: run.id }]);
  await expect.poll(async () => (await app.get("/v1/runs?tag=doomed")).data).toEqual([]);
  const remaining = async () => (await grandparent.spans()).filter(({ name }) => !/^(\$hooks|app\.on)/.test(name));
  await expect.poll(remaining).toMatchObject([{ kind: "run" }, { kind: "subtask" }]);
  expect(await app.probe(child.address, "sql", "SELECT name FROM records")).toEqual([{ name: "tombstone" }]);
  await expect.poll(() => app.advance(24 * HOUR, child.address).then(() => tables(child.address))).toEqual([]);
});

test("delete reaches subtasks that were started in a step or with a key, but not one that another trigger has joined", async () => {
  const joined = { idempotencyKey: "joined", idempotencyKeyScope: "global" };
  const run = await app.script([
    ["triggerInStep", []],
    ["trigger", [], { idempotencyKey: "own" }],
    ["trigger", [], joined],
  ]);
  const [[inStep], keyed, shared] = (await run.finished()).output;
  await app.script([], { options: joined });
  await app.request("DELETE", run.path);
  const statuses = () =>
    Promise.all([inStep, keyed, shared].map(async (id) => (await app.request("GET", `/v1/runs/${id}`)).status));
  await expect.poll(statuses).toEqual([404, 404, 200]);
});

test("an idempotency key outlasts its run's retention", async () => {
  const options = { idempotencyKey: "long", idempotencyKeyTTL: "90d" };
  const run = await app.script([], { options });
  await run.finished();
  await app.advance(31 * 24 * HOUR, run.address);
  expect([(await app.request("GET", run.path)).status, (await app.script([], { options })).id]).toEqual([404, run.id]);
});

test("a finished run's object erases itself when its retention ends, as do keys and tokens", async () => {
  const run = await app.script([], { options: { tags: "old" } });
  const { id } = await app.post("/v1/waitpoints", {});
  await app.post(`/v1/waitpoints/${id}/complete`, {});
  await expect.poll(async () => (await app.get("/v1/runs?tag=old&status=COMPLETED")).data).toHaveLength(1);
  await app.advance(29 * 24 * HOUR, run.address);
  await run.read();

  await app.advance(24 * HOUR, run.address, `gate:token/${id}`);
  for (const address of [run.address, `gate:token/${id}`]) {
    await expect.poll(() => tables(address)).toEqual([]);
    expect((await app.probe(address, "inspect")).alarmInMs).toBeNull();
  }
  expect([(await app.request("GET", run.path)).status, (await app.get("/v1/runs?tag=old")).data]).toEqual([404, []]);
});

describe("hooks", () => {
  const hooked = (actions, settings) => app.script(actions, { task: "hooked", ...settings });
  const hooksOf = (run) => run.names().filter((name) => name.includes(".on"));
  const slow = async () => {
    const pauses = Array.from({ length: 6 }, gate);
    const run = await hooked([["step", "slow"]], { plans: { slow: pauses } });
    await pauses[0].reached;
    return { ...run, pauses };
  };
  const cancelled = async (run, status) => {
    await run.until(status);
    await app.post(`${run.path}/cancel`);
    return run;
  };

  const endings = {
    return: ["COMPLETED", "onSuccess", () => hooked([["step", "work"]])],
    throw: ["FAILED", "onFailure", () => hooked([["refuse", "No."]])],
    "cancel while waiting": ["CANCELED", "onCancel", async () => cancelled(await hooked([["wait", "9d"]]), "WAITING")],
    "cancel while delayed": [
      "CANCELED",
      "onCancel",
      async () => cancelled(await hooked([], { options: { delay: "9d" } }), "DELAYED"),
    ],
    "cancel while queued": ["CANCELED", "onCancel", () => paused(async () => cancelled(await hooked([]), "QUEUED"))],
    expiry: ["EXPIRED", "onFailure", () => paused(async () => later(await hooked([], { options: { ttl: "1h" } })))],
    timeout: ["TIMED_OUT", "onFailure", async () => later(await slow())],
    crash: ["CRASHED", "onFailure", async () => crashed(await slow())],
  };

  async function paused(work) {
    await app.post("/v1/queues/hooked/pause");
    return work().finally(() => app.post("/v1/queues/hooked/resume"));
  }
  async function later(run) {
    await app.advance(HOUR, run.address);
    return run;
  }
  async function crashed(run) {
    for (const pause of run.pauses) {
      await pause.reached;
      await app.probe(run.address, "reset");
      await app.probe(run.address, "ring");
    }
    return run;
  }

  test.each(Object.keys(endings))(
    "a run that ends by %s fires one final hook, and onComplete, with the reason",
    async (name) => {
      const [status, hook, start] = endings[name];
      const run = await start();
      const { error } = await run.until(status);
      await expect
        .poll(() => hooksOf(run))
        .toEqual([`task.${hook}`, `app.${hook}`, "task.onComplete", "app.onComplete"]);
      expect(run.effects("app.onComplete")[0]).toMatchObject({
        status,
        ctx: { run: { id: run.id } },
        ...(error ? { error: error.message } : { result: { ok: true, output: ["work done"] } }),
      });
    },
  );

  test("maxDuration counts only the time spent executing", async () => {
    const run = await hooked([
      ["wait", "5h"],
      ["step", "after"],
    ]);
    await run.until("WAITING");
    await app.advance(5 * HOUR, run.address);
    expect((await run.finished()).status).toBe("COMPLETED");
  });

  test("a hook survives a SIGKILL under one key, and one that keeps failing silences no other", async () => {
    const hanging = gate();
    const run = await hooked([], {
      plans: { "task.onSuccess": [hanging], "app.onSuccess": Array(9).fill(httpError(500)) },
    });
    await hanging.reached;
    await app.crash();
    const address = async () => `run:${(await run.spans()).find(({ name }) => name === "$hooks")?.attributes.runId}`;
    await expect
      .poll(async () => app.advance(60_000, await address()).then(() => hooksOf(run).at(-1)))
      .toBe("app.onComplete");

    const [first, second] = run.effects("task.onSuccess");
    expect([second.idempotencyKey, run.effects("app.onSuccess").length]).toEqual([first.idempotencyKey, 5]);
    expect((await run.read()).status).toBe("COMPLETED");
    expect(JSON.stringify((await app.get("/v1/runs")).data)).not.toContain("$hooks");
  });

  test("approvals fire theirs", async () => {
    const run = await hooked([["approval", { input: 1 }]]);
    await expect.poll(() => run.effects("task.onApprovalRequested")).toHaveLength(1);
    await app.call("approvals.answer", run.effects("task.onApprovalRequested")[0].approval, { approved: true });
    await expect
      .poll(() => run.effects("app.onApprovalResolved"))
      .toMatchObject([{ approval: { status: "approved", input: 1 } }]);
  });
});
