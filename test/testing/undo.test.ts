import { describe, expect, test, vi } from "vitest";
import { chat, runs, step, task, wait } from "../../src/index.ts";
import { mockChatAgent, mockTask } from "../../src/testing/index.ts";
import { shop } from "./shop.ts";

const define = (run, options = {}) => task({ id: "order", run, ...options });
const hang = () => new Promise(() => {});
const conflict = (message) => ({ code: "run_conflict", message: expect.stringMatching(message) });

async function traceOf(app, { id }) {
  await app.advance("2s");
  return (await runs.trace(id)).data;
}

/** The run that undoes this one's steps. */
async function undoOf(app, run) {
  return runs.retrieve((await traceOf(app, run)).findLast(({ name }) => name === "$undo").runId);
}

describe.each(["object", "consumer"])("in its %s", (runOn) => {
  const mock = (job, options = {}) => mockTask(job, { runOn, ...options });

  test("a failure undoes each step, the latest first, before the run ends and its hooks fire", async () => {
    const world = shop("ship");
    const order = async () => {
      for (const name of ["reserve", "charge", "ship"]) await world.undoable(name);
    };
    const app = mock(define(order, { onFailure: (args) => world.call("onFailure", args) }));
    const run = await app.trigger();
    await expect(run.result()).rejects.toThrow("ended as FAILED. NonRetryableError: ship is down.");
    expect(world.names()).toEqual(["reserve", "charge", "ship", "undo charge", "undo reserve", "onFailure"]);
    expect(world.calls[4].given).toBe("reserve 1");
    expect(new Set(world.calls.map(({ idempotencyKey }) => idempotencyKey)).size).toBe(6);
    const undone = (await traceOf(app, run)).filter(({ kind }) => kind === "undo");
    expect(undone).toMatchObject(["charge", "reserve"].map((name) => ({ name, status: "ok" })));
    expect((await undoOf(app, run)).runOn).toBe(runOn);
  });

  test("a run that is cancelled after reserve releases it, and its retry reserves again under a new key", async () => {
    const world = shop();
    const app = mock(
      define(async () => {
        const reservation = await world.undoable("reserve");
        await world.step("email");
        await wait.for("1d");
        await world.step("ship");
        return reservation;
      }),
    );
    const run = await app.trigger();
    for (let round = 0; round < 2; round++) {
      await run.cancel();
      expect(await run.status()).toBe("CANCELED");
      await app.crash();
      await run.retry();
    }
    expect(await run.result()).toBe("reserve 3");
    expect(world.names()).toEqual(["reserve", "email", "undo reserve", "reserve", "undo reserve", "reserve", "ship"]);
    expect([new Set(world.keys("reserve")).size, new Set(world.keys("undo reserve")).size]).toEqual([3, 2]);
    expect(world.calls[4].given).toBe("reserve 2");
  });

  test("a timeout undoes, and a run that completes does not", async () => {
    const world = shop();
    const order = async (slow) => {
      await world.undoable("reserve");
      if (slow) await step("slow", hang);
    };
    const app = mock(define(order, { maxDuration: "1m" }));
    await (await app.trigger(false)).result();
    await expect((await app.trigger(true)).result()).rejects.toThrow("TIMED_OUT");
    expect(world.names()).toEqual(["reserve", "reserve", "undo reserve"]);
  });

  test("a run that keeps crashing undoes", async () => {
    const world = shop();
    const app = mock(define(async () => [await world.undoable("reserve"), await step("oom", () => {})]));
    const run = await app.crash({ during: "oom", times: 6 }, () => app.trigger());
    await expect(run.result()).rejects.toThrow("CRASHED");
    expect(world.names()).toEqual(["reserve", "undo reserve"]);
  });

  test("a step that is made again keeps its place, so a race that it won does not flip", async () => {
    const world = shop("ship");
    const app = mock(
      define(async () => {
        const won = await Promise.race([world.undoable("reserve"), wait.for("1m")]);
        if (!won) return world.step("apologise");
        await wait.for("1h");
        return world.step("ship");
      }),
    );
    const run = await app.trigger();
    await expect(run.result()).rejects.toThrow("FAILED");
    world.broken.clear();
    await run.retry();
    expect(await run.result()).toBe("ship 2");
    expect(world.names()).toEqual(["reserve", "ship", "undo reserve", "reserve", "ship"]);
  });

  test("if the step fails when it is made again, the run fails there, and can be retried again", async () => {
    const world = shop("ship");
    const app = mock(
      define(async () => [await world.undoable("reserve"), await world.step("email"), await world.step("ship")]),
    );
    const run = await app.trigger();
    world.broken = new Set(["reserve"]);
    await run.retry();
    await expect(run.result()).rejects.toThrow("FAILED. NonRetryableError: reserve is down.");
    world.broken.clear();
    await run.retry();
    expect(await run.result()).toEqual(["reserve 3", "email 1", "ship 2"]);
  });
});

test("a handler gets its step's attempts, and the run is UNDOING until they are over", async () => {
  const undo = vi.fn(({ attempt }) => attempt < 4 && Promise.reject(new Error("Busy.")));
  const retry = { maxAttempts: 4, minTimeoutInMs: 60_000 };
  const app = mockTask(
    define(async () => {
      await step("reserve", () => {}, { retry, undo: (_, context) => undo(context) });
      await wait.for("1d");
    }),
  );
  const run = await app.trigger();
  await run.cancel();
  await run.cancel();
  expect(await run.retrieve()).toMatchObject({ status: "UNDOING", finishedAt: null });
  await expect(run.retry()).rejects.toMatchObject(conflict(/UNDOING.*Wait/));
  await expect(run.result()).rejects.toThrow("CANCELED");
  expect(undo).toHaveBeenCalledTimes(4);
  expect(new Set(undo.mock.calls.map(([{ idempotencyKey }]) => idempotencyKey)).size).toBe(1);
});

test("a handler that fails for good stops no other, and blocks a retry until it has succeeded", async () => {
  const world = shop("ship", "undo charge");
  const app = mockTask(
    define(async () => {
      for (const name of ["reserve", "charge", "ship"]) await world.undoable(name);
    }),
  );
  const run = await app.trigger();
  expect(world.names().slice(3)).toEqual(["undo charge", "undo reserve"]);
  const undo = await undoOf(app, run);
  expect(undo.error).toMatchObject({ name: "UndoError", message: expect.stringContaining('"charge": undo charge is') });
  await expect(run.retry()).rejects.toMatchObject(conflict(new RegExp(`"charge" did not finish.*${undo.id}`)));
  await expect(runs.replay(undo.id)).rejects.toMatchObject(conflict(/Retry it/));

  world.broken.clear();
  await runs.retry(undo.id);
  await app.settle();
  await run.retry();
  await run.result();
  expect(world.names().slice(5)).toEqual(["undo charge", "reserve", "charge", "ship"]);
});

test("once a retry has been forced past a failed handler, that handler can no longer take the work back", async () => {
  const world = shop("ship", "undo reserve");
  const app = mockTask(define(async () => [await world.undoable("reserve"), await world.step("ship")]));
  const run = await app.trigger();
  const undo = await undoOf(app, run);
  world.broken.clear();
  await run.retry({ force: true });
  await runs.retry(undo.id);
  await app.settle();
  expect(await run.result()).toEqual(["reserve 1", "ship 2"]);
  expect((await runs.retrieve(undo.id)).error.message).toMatch(/retried since/);
  expect(world.keys("undo reserve")).toHaveLength(1);
});

test("a step that is running when its neighbour fails may finish, and is undone. One that hangs is reported", async () => {
  const world = shop("charge");
  const slow = Promise.withResolvers();
  const app = mockTask(
    define(() =>
      Promise.all([
        step("hotel", () => slow.promise, { undo: (room, context) => world.call("undo hotel", context, room) }),
        step("car", hang, { undo() {} }),
        world.step("charge"),
      ]),
    ),
    { replay: false },
  );
  const run = await app.trigger();
  slow.resolve("room 7");
  await expect(run.result()).rejects.toThrow("charge is down");
  expect(world.calls).toMatchObject([{ name: "charge" }, { name: "undo hotel", given: "room 7" }]);
  expect((await undoOf(app, run)).error.message).toMatch(/"car": It was cut off/);
});

test("the run's own retries undo nothing until the last has failed", async () => {
  const world = shop();
  const app = mockTask(
    define(async () => {
      await world.undoable("reserve");
      throw new Error("A bug.");
    }),
  );
  const run = await app.trigger();
  expect([await run.status(), world.names()]).toEqual(["WAITING", ["reserve"]]);
  await expect(run.result()).rejects.toThrow("A bug.");
  expect(world.names()).toEqual(["reserve", "undo reserve"]);
});

test("a run that is deleted undoes its steps first, and is erased then", async () => {
  const world = shop();
  const app = mockTask(define(async () => [await world.undoable("reserve"), await wait.for("1d")]));
  const run = await app.trigger();
  expect((await runs.delete(run.id)).finishing).toMatchObject([{ id: run.id }]);
  await app.advance("2s");
  expect(world.names()).toEqual(["reserve", "undo reserve"]);
  await expect(run.retrieve()).rejects.toMatchObject({ code: "run_not_found" });
  expect((await runs.list()).data).toEqual([]);
});

test("a subtask undoes when its parent ends, and goes on with the parent's retry even if it was still undoing", async () => {
  const world = shop();
  const undo = (_, context) =>
    context.attempt === 1 ? Promise.reject(new Error("Busy.")) : world.call("undo", context);
  const child = task({ id: "child", run: async () => [await world.step("reserve", { undo }), await wait.for("1d")] });
  const app = mockTask(
    define(() => child.triggerAndWait().unwrap()),
    { tasks: [child] },
  );
  const run = await app.trigger();
  await run.cancel();
  expect(await (await app.runs(child))[0].status()).toBe("UNDOING");
  await run.retry();
  expect(await run.result()).toEqual(["reserve 2", undefined]);
  expect(world.names()).toEqual(["reserve", "undo", "reserve"]);
});

test("an undo that could never run is refused before its step does anything", async () => {
  const world = shop();
  const nested = await mockTask(define(() => step("outer", () => world.undoable("reserve")))).trigger();
  await expect(nested.result()).rejects.toThrow(/undo of step "reserve" would never run: inside a step/);
  const mistyped = await mockTask(define(() => world.step("reserve", { undo: "release" }))).trigger();
  await expect(mistyped.result()).rejects.toThrow(/must be a function/);

  const refusal = (error) => chat.reply(error.message);
  const agent = chat.agent({ id: "desk", run: () => world.undoable("reserve").catch(refusal) });
  expect(JSON.stringify(await mockChatAgent(agent).send("Hi"))).toMatch(/a chat's turn is not taken back/);
  expect(world.names()).toEqual([]);
});

describe("retry", () => {
  const compensating = (world, id = "order") =>
    task({
      id,
      async run() {
        await world.step("reserve");
        try {
          await world.step("charge");
        } catch (error) {
          await world.step("release");
          throw error;
        }
        return world.step("ship");
      },
    });

  test("refuses a run whose catch released the reservation, and points to fork. Force overrides", async () => {
    const world = shop("charge");
    const app = mockTask(compensating(world));
    const run = await app.trigger();
    world.broken.clear();
    await expect(run.retry()).rejects.toMatchObject(conflict(/"release" completed after the failure.*fork/));
    const bulk = await runs.bulk("retry", { ids: [run.id] });
    await app.settle();
    expect((await runs.retrieve(bulk.id)).output).toMatchObject({ refused: 1, refusals: [{ id: run.id }] });
    expect(world.names()).toEqual(["reserve", "charge", "release"]);

    await (await run.fork("reserve")).result();
    expect(world.names().slice(3)).toEqual(["reserve", "charge", "ship"]);
    await run.retry({ force: true });
    await run.result();
    expect(world.names().slice(6)).toEqual(["charge", "ship"]);
  });

  test("of a parent, even if forced, leaves such a subtask failed, and says why", async () => {
    const world = shop("charge");
    const child = compensating(world, "child");
    const app = mockTask(
      define(() => child.triggerAndWait().unwrap()),
      { tasks: [child] },
    );
    const run = await app.trigger();
    world.broken.clear();
    await run.retry({ force: true });
    await expect(run.result()).rejects.toThrow("charge is down");
    expect(world.names()).toEqual(["reserve", "charge", "release"]);
    expect(JSON.stringify(await traceOf(app, run))).toMatch(/not retried with its parent.*release/);
  });

  test("does not mind a step that was already under way when the failure came", async () => {
    const world = shop("charge");
    const slow = Promise.withResolvers();
    const app = mockTask(
      define(async () => {
        const [charged] = await Promise.allSettled([world.step("charge"), step("label", () => slow.promise)]);
        if (charged.reason) throw charged.reason;
      }),
    );
    const run = await app.trigger();
    slow.resolve();
    await expect(run.result()).rejects.toThrow("FAILED");
    world.broken.clear();
    await run.retry();
    await run.result();
  });

  test("keeps the time of a delayed run that was cancelled", async () => {
    const app = mockTask(
      define(() => step("when", () => new Date())),
      { now: new Date("2030-01-01") },
    );
    const run = await app.trigger(undefined, { delay: "3d" });
    await run.cancel();
    await app.advance("1d");
    await run.retry();
    expect(await run.status()).toBe("DELAYED");
    expect(await run.result()).toEqual(new Date("2030-01-04"));
  });

  test("gives the same result when it is repeated, and with a key, even after the run has failed again", async () => {
    const world = shop("charge");
    const app = mockTask(define(async () => [await world.step("charge"), await wait.for("1h")]));
    const run = await app.trigger();
    for (let sends = 0; sends < 2; sends++) await run.retry({ idempotencyKey: "first" });
    expect(world.names()).toEqual(["charge", "charge"]);

    world.broken.clear();
    await run.retry();
    await run.retry();
    await run.result();
    expect(await runs.retry(run.id)).toMatchObject({ status: "COMPLETED" });
    expect(world.names()).toHaveLength(3);
  });
});
