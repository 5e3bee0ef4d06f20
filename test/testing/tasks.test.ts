import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, test, vi } from "vitest";
import { z } from "zod";
import { env } from "../../runtime/node.js";
import { metadata, NonRetryableError, runs, schedules, step, task, wait } from "../../src/index.ts";
import { mockTask } from "../../src/testing/index.ts";

const define = (run, options = {}) => task({ id: "job", run, ...options });
const RealDate = Date;
const hang = () => new Promise(() => {});

describe.each([
  { replay: true, runOn: "object" },
  { replay: true, runOn: "consumer" },
  { replay: false, runOn: undefined },
])("replay: $replay, runOn: $runOn", (mode) => {
  const mock = (job, options = {}) => mockTask(job, { ...mode, ...options });

  test("a wait ends exactly when the clock reaches it", async () => {
    const email = vi.fn(() => new Date());
    const job = define(async () => {
      await wait.for("3d");
      return step("email", email);
    });
    const app = mock(job, { now: new Date("2030-01-01") });
    const run = await app.trigger();
    await app.advance("2d23h59m59s999ms");
    expect(await run.status()).toBe("WAITING");
    await app.advance("1ms");
    expect(await run.retrieve()).toMatchObject({ status: "COMPLETED", output: new Date("2030-01-04") });
    expect(email).toHaveBeenCalledOnce();
  });

  test("result() skips backoffs, which have no jitter, and rejects with a run's error", async () => {
    const times = [];
    const job = define(() =>
      step("flaky", () => {
        times.push(Date.now());
        throw new TypeError("down");
      }),
    );
    const run = await mock(job).trigger();
    await expect(run.result()).rejects.toThrow('The run of task "job" ended as FAILED. TypeError: down');
    expect(times.map((time) => time - times[0])).toEqual([0, 1000, 3000]);
  });

  test("approvals are answered, checked and expired", async () => {
    const approver = ({ auth }) => auth.claims.role === "editor";
    const job = define(async () => (await wait.forApproval({ name: "publish", approver, timeout: "1d" })).status);
    const app = mock(job);
    const [first, second, third] = [await app.trigger(), await app.trigger(), await app.trigger()];
    await expect(first.approve("publish", { as: { subject: "ann" } })).rejects.toMatchObject({ code: "forbidden" });
    await expect(first.approve("other")).rejects.toThrow(/No approval is pending for "other". Name one of: publish/);
    await first.approve("publish", { as: { claims: { role: "editor" } } });
    await second.deny(undefined, { as: { claims: { role: "editor" } } });
    expect([await first.result(), await second.result(), await third.result()]).toEqual([
      "approved",
      "denied",
      "expired",
    ]);
  });

  test("a token is completed, also after a crash", async () => {
    const app = mock(define(async () => wait.forToken(await wait.createToken())));
    const run = await app.trigger();
    await app.crash();
    await run.completeToken({ at: new Date(5) });
    expect(await run.result()).toEqual({ ok: true, output: { at: new Date(5) } });
    await expect(run.completeToken()).rejects.toThrow("No token is pending");
  });

  test("subtasks, batches, limits and hooks", async () => {
    const onSuccess = vi.fn();
    const child = task({
      id: "child",
      concurrency: { total: 1 },
      onSuccess,
      async run(n) {
        await wait.for({ hours: n });
        return step("double", () => n * 2);
      },
    });
    const job = define(async () => {
      const batch = await child.batchTriggerAndWait([3, 1, 2].map((payload) => ({ payload })));
      metadata.increment("batches");
      return [...batch.runs.map(({ output }) => output), await child.triggerAndWait(4).unwrap()];
    });
    const app = mock(job, { tasks: [child] });
    const run = await app.trigger();
    expect(await run.result()).toEqual([6, 2, 4, 8]);
    expect((await run.retrieve()).metadata).toEqual({ batches: 1 });
    expect(await Promise.all((await app.runs(child)).map((one) => one.result()))).toEqual([6, 2, 4, 8]);
    expect(onSuccess).toHaveBeenCalledTimes(4);
  });

  test("a step that hangs leaves the run executing, until its timeout", async () => {
    const job = define(() => step("stuck", hang, { timeout: "30s", retry: { maxAttempts: 1 } }).catch((e) => e.code));
    const app = mock(job);
    const run = await app.trigger();
    await app.advance("29s");
    expect(await run.status()).toBe("EXECUTING");
    await app.advance("1s");
    expect((await run.retrieve()).output).toBe("timed_out");
  });

  describe("crashes", () => {
    const payment = (options) => {
      const keys = [];
      const ship = vi.fn();
      const job = define(async () => {
        await step("charge", ({ idempotencyKey }) => keys.push(idempotencyKey), options);
        await step("ship", ship);
      });
      return { keys, ship, app: mock(job) };
    };

    test("during a step: it runs again, under the same key", async () => {
      const { keys, ship, app } = payment();
      const run = await app.crash({ during: "charge" }, () => app.trigger());
      expect(await run.status()).toBe("COMPLETED");
      expect(keys).toEqual([keys[0], keys[0]]);
      expect(ship).toHaveBeenCalledOnce();
    });

    test("after a step: it does not", async () => {
      const { keys, ship, app } = payment();
      const before = app.now();
      const run = await app.crash({ after: "charge#0" }, () => app.trigger());
      expect([await run.status(), keys.length, ship.mock.calls.length]).toEqual(["COMPLETED", 1, 1]);
      expect(app.now() - before).toBe(15_000);
    });

    test("onInterrupt: fail", async () => {
      const { keys, app } = payment({ onInterrupt: "fail" });
      const run = await app.crash({ during: "charge" }, () => app.trigger());
      await expect(run.result()).rejects.toThrow("Its outcome is unknown");
      expect(keys).toHaveLength(1);
    });

    test.each([
      [5, "COMPLETED"],
      [6, "CRASHED"],
    ])("%i in a row leave it %s, so replays spend none of the budget", async (times, status) => {
      const { app } = payment();
      const run = await app.crash({ during: "ship", times }, () => app.trigger());
      expect(await run.status()).toBe(status);
    });

    test("what a step from before the crash goes on to do is fenced off", async () => {
      const old = Promise.withResolvers();
      const next = vi.fn((value) => value);
      const job = define(async () => {
        const value = await step("slow", ({ attempt }) => (attempt === 1 ? old.promise : "new"));
        await wait.for("1h");
        return step("next", () => next(value));
      });
      const app = mock(job);
      const run = await app.trigger();
      await app.crash();
      old.resolve("old");
      expect(await run.result()).toBe("new");
      expect(next.mock.calls).toEqual([["new"]]);
    });
  });
});

test("a crash that never came, or makes no sense, is an error", async () => {
  const app = mockTask(define(() => step("charge", () => 1)));
  await expect(app.crash({ after: "chrage" }, () => app.trigger())).rejects.toThrow(
    /no crash after "chrage".*passed: "charge"/,
  );
  await expect(app.crash({ before: "charge" }, () => app.trigger())).rejects.toThrow("is not a place to crash");
  await expect(app.crash({ after: "charge" })).rejects.toThrow("a function that leads there");
});

test("result() says what a run that cannot end is waiting for", async () => {
  const asking = await mockTask(define(() => wait.forApproval({ name: "publish" }))).trigger();
  await expect(asking.result()).rejects.toThrow(/is WAITING.*the approval "approval:publish#0"/);
  const stuck = await mockTask(define(() => step("stuck", hang))).trigger();
  await expect(stuck.result()).rejects.toThrow(/is EXECUTING.*the step "stuck#0"/);
});

test("real timers, files, crypto and requests inside steps are waited for", async () => {
  const server = createServer((_, response) => void sleep(5).then(() => response.end("pong")));
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  const leftovers = [];
  const ping = async () => (await fetch(`http://127.0.0.1:${server.address().port}`)).text();
  const job = define(async () => [
    await step("timer", () => sleep(5, "slept")),
    await step("file", async () => JSON.parse(await readFile("package.json", "utf8")).name),
    await step("hash", async () => (await crypto.subtle.digest("SHA-256", new Uint8Array(1e6))).byteLength),
    await step("fetch", ping),
    await step("fetch", ping),
    await step("leftover", () => void leftovers.push(setTimeout(() => {}, 1e6))),
  ]);
  try {
    const run = await mockTask(job).trigger();
    expect((await run.retrieve()).output).toEqual(["slept", "stint", 32, "pong", "pong", undefined]);
  } finally {
    leftovers.forEach(clearTimeout);
    server.closeAllConnections();
    await new Promise((resolve) => server.close(resolve));
  }
});

test("declared and created schedules fire as the clock moves", async () => {
  const digest = schedules.task({
    id: "digest",
    cron: { pattern: "0 9 * * 1-5", timezone: "Europe/Paris" },
    run: ({ timestamp, externalId = "all" }) => `${externalId} ${timestamp.toISOString().slice(5, 13)}`,
  });
  const app = mockTask(digest, { now: new Date("2030-01-04") });
  await schedules.create({ task: "digest", cron: "0 0 * * 0", externalId: "acme" });
  await app.advance("4d");
  expect(await Promise.all((await app.runs(digest)).map((run) => run.result()))).toEqual([
    "all 01-04T08",
    "acme 01-06T00",
    "all 01-07T08",
  ]);
});

test("payloads are checked, and trigger options, auth and cancel apply", async () => {
  const app = mockTask(
    define((_, { ctx }) => ctx.auth.subject, { schema: z.object({ n: z.number() }) }),
    { auth: { subject: "ann" } },
  );
  await expect(app.trigger({ n: "1" })).rejects.toMatchObject({ code: "invalid_payload" });
  const options = { delay: "1h", idempotencyKey: "once" };
  const run = await app.trigger({ n: 1 }, options);
  expect((await app.trigger({ n: 1 }, options)).id).toBe(run.id);
  const canceled = await app.trigger({ n: 2 }, { delay: "1h" });
  await canceled.cancel();
  expect([await run.status(), await run.result(), await canceled.status()]).toEqual(["DELAYED", "ann", "CANCELED"]);
});

test("Stint's own functions reach the harness", async () => {
  const charge = vi.fn(() => "paid").mockRejectedValueOnce(new NonRetryableError("declined"));
  const app = mockTask(define(() => step("charge", charge)));
  const run = await app.trigger();
  await runs.retry(run.id);
  await app.advance("5s");
  expect((await runs.list()).data).toMatchObject([{ id: run.id, status: "COMPLETED" }]);
});

test("one harness leaves nothing to the next", async () => {
  const report = vi.spyOn(console, "error");
  const late = vi.fn();
  const job = define(async () => {
    await wait.for("1h");
    return step("late", () => late(env.REGION));
  });
  const first = mockTask(job, { env: { REGION: "eu" } });
  const run = await first.trigger(undefined, { idempotencyKey: "same" });
  await first.advance("5s");

  const second = mockTask(job);
  expect((await runs.list()).data).toEqual([]);
  const other = await second.trigger(undefined, { idempotencyKey: "same" });
  await second.advance("2h");
  expect(other.id).not.toBe(run.id);
  expect(late.mock.calls).toEqual([[undefined]]);
  await expect(run.status()).rejects.toThrow("This harness is closed");
  second.close();
  expect([env, report.mock.calls]).toEqual([{}, []]);
  expect(Date).toBe(RealDate);
  report.mockRestore();
});

test("it works under vitest's fake timers", async () => {
  vi.useFakeTimers();
  try {
    const app = mockTask(define(() => wait.for("1d").then(() => "done")));
    expect(await (await app.trigger()).result()).toBe("done");
    app.close();
  } finally {
    vi.useRealTimers();
  }
});
