import { setTimeout as sleep } from "node:timers/promises";
import { isStepCount, tool } from "ai";
import { describe, expect, test, vi } from "vitest";
import { z } from "zod";
import { generateText, NonRetryableError, runs, step, streams, streamText, task, wait } from "../../src/index.ts";
import { mockTask, ReplayError, scriptedModel } from "../../src/testing/index.ts";

const child = task({ id: "child", run: (value) => step("echo", () => value) });
const hang = () => new Promise(() => {});
const noop = (name) => step(name, () => {});

describe.each(["object", "consumer"])("in its %s", (runOn) => {
  async function result(run, options = {}) {
    const app = mockTask(task({ id: "job", run }), { runOn, tasks: [child], ...options });
    return (await app.trigger()).result();
  }

  describe("a replay that differs fails the test", () => {
    const model = scriptedModel(() => "text");
    test.each([
      ["a name", (n) => noop(`step ${n}`), /called the step "step 2#0" where it had called the step "step 1#0"/],
      ["an order", (n) => Promise.all((n % 2 ? ["a", "b"] : ["b", "a"]).map(noop)), /"b#0" where .* "a#0"/],
      ["a call left out", async (n) => n === 1 && noop("a"), /returned where it had called the step "a#0"/],
      ["a call added", (n) => noop("a").then(() => n > 1 && noop("b")), /the step "b#0" where it had returned/],
      ["a throw", (n) => (n > 1 ? JSON.parse("") : noop("a")), /threw "SyntaxError.* where it had called/],
      ["a hang", (n) => (n > 1 ? hang() : noop("a")), /stopped where it had called the step "a#0"/],
      ["an output", (n) => noop("a").then(() => ({ n })), /another output.\n {2}before: {"n":1}\n {2}replay: {"n":2}/],
      ["a payload", () => child.triggerAndWait(Math.random()), /gave the subtask "subtask:child#0" another payload/],
      ["a trigger's payload", () => child.trigger(crypto.randomUUID()), /another payload/],
      ["a batch", (n) => child.batchTriggerAndWait([{ payload: 0 }, { payload: n }]), /before: \[0,1]/],
      ["an approval", (n) => wait.forApproval({ input: { n }, timeout: "1h" }), /another input/],
      ["a prompt", () => generateText({ model, prompt: `At ${Date.now()}` }).then(() => {}), /another prompt/],
      ["the time", () => noop("a").then(() => new Date()), /another output/],
    ])("%s", async (_, run, message) => {
      let passes = 0;
      const error = await result(() => run(++passes)).catch((thrown) => thrown);
      expect(error).toBeInstanceOf(ReplayError);
      expect(error.message).toMatch(message);
      expect(error.message).toMatch(/^A replay of task "job" .*into a step/s);
    });

    test("even if the function catches everything, or it is a subtask's", async () => {
      const bad = task({ id: "bad", run: () => noop(String(Math.random())).catch(() => {}) });
      await expect(result(() => bad.triggerAndWait(), { tasks: [bad] })).rejects.toThrow('A replay of task "bad"');
    });

    test("but not with replay: false", async () => {
      let passes = 0;
      expect(await result(() => noop(`step ${++passes}`).then(() => passes), { replay: false })).toBe(1);
    });
  });

  test("replays are real: a variable that a step set is lost", async () => {
    const seen = [];
    await result(async () => {
      let id;
      await step("create", () => {
        id = 7;
      });
      await step("use", () => seen.push(id));
    });
    expect(seen).toEqual([undefined]);
  });

  describe("concurrent branches that await something that is not durable", () => {
    // The second ends only after the first has made its call, so the order is the same on every pass.
    const branches = (call) => () => {
      const first = sleep(1).then(() => call("x"));
      return Promise.all([first, sleep(1).then(() => call("y"))]);
    };

    test("are refused if their steps share a name, although nothing was swapped", async () => {
      await expect(result(branches((id) => step("save", () => id)))).rejects.toThrow(
        /concurrent branches each call "save".*own name or key/s,
      );
    });

    test("pass with their own keys", async () => {
      expect(await result(branches((id) => step("save", () => id, { key: id })))).toEqual(["x", "y"]);
    });

    test("pass with their own names, in whatever order they come", async () => {
      let passes = 0;
      const run = () => {
        const names = ++passes % 2 ? ["x", "y"] : ["y", "x"];
        return Promise.all(names.map((id) => sleep(1).then(() => noop(id))));
      };
      expect(await result(run)).toHaveLength(2);
      expect(passes).toBeGreaterThan(1);
    });

    test("one branch may await such things between steps of one name", async () => {
      const run = async () => {
        const all = [];
        for (const n of [1, 2]) {
          await sleep(1);
          all.push(...(await Promise.all([step("save", () => n), step("save", () => -n)])));
        }
        return all;
      };
      expect(await result(run)).toEqual([1, -1, 2, -2]);
    });
  });

  describe("correct code raises no alarm", () => {
    test("each step runs once, with a replay after each", async () => {
      const log = [];
      await result(async () => {
        log.push("top");
        for (const name of ["a", "b", "c"]) await step(name, ({ attempt }) => log.push(name + attempt));
      });
      expect(log.join(" ")).toBe("top a1 top b1 top c1 top");
    });

    test("a long journal is replayed less often", async () => {
      let passes = 0;
      await result(async () => {
        passes++;
        for (let n = 0; n < 300; n++) await noop("a");
      });
      expect(passes).toBeGreaterThan(100);
      expect(passes).toBeLessThan(110);
    });

    test("a race's loser is aborted, and never started again", async () => {
      const signals = [];
      const model = scriptedModel(() => "text");
      const run = async () => {
        const loser = step("loser", ({ signal }) => signals.push(signal) && hang(), { onInterrupt: "fail" });
        await Promise.race([loser, wait.for("1s")]);
        return (await generateText({ model, prompt: "Go on" })).text;
      };
      expect(await result(run)).toBe("text");
      expect(signals.map(({ aborted }) => aborted)).toEqual([true]);
    });

    test("a model call that loses a race", async () => {
      const model = scriptedModel([{ text: "slow", hang: true }]);
      const run = () => Promise.race([streamText({ model, prompt: "Hi" }).text, wait.for("1s").then(() => "late")]);
      expect([await result(run), model.calls.length]).toEqual(["late", 1]);
    });

    test("streams, parallel tools, approvals, and a stream that drops", async () => {
      const execute = vi.fn(({ ms }) => sleep(ms, Math.random()));
      const look = tool({ inputSchema: z.object({ ms: z.number() }), execute });
      const toolCalls = [5, 1].map((ms) => ({ name: "look", input: { ms } }));
      const model = scriptedModel([
        { text: "Let me", error: new Error("dropped") },
        { reasoning: "Hmm", toolCalls },
        "Found it",
        { toolCalls: [toolCalls[1]] },
        "Done",
      ]);
      const options = { model, prompt: "Look", tools: { look }, stopWhen: isStepCount(3) };
      const run = async () => {
        const stream = streamText(options);
        await streams.pipe("text", stream.textStream);
        const approved = await generateText({ ...options, toolApproval: { look: "user-approval" } });
        return [await stream.text, approved.text];
      };
      const app = mockTask(task({ id: "job", run }), { runOn });
      const started = await app.trigger();
      await app.advance("5s");
      await started.approve("look");
      expect(await started.result()).toEqual(["Found it", "Done"]);
      expect([execute.mock.calls.length, model.calls.length]).toEqual([3, 5]);
    });

    test("a schema's random default, and a wait that reads the time", async () => {
      const schema = z.object({ id: z.string().default(() => crypto.randomUUID()) });
      const filled = task({ id: "filled", schema, run: ({ id }) => id.length });
      const run = async () => {
        const length = await filled.triggerAndWait({}).unwrap();
        await wait.until(new Date(Date.now() + 1000));
        return [length, await step("now", () => Date.now())];
      };
      expect(await result(run, { tasks: [filled], now: new Date(1000) })).toEqual([36, 2000]);
    });

    test("a retry of the run may take another path", async () => {
      const run = async (_, { ctx }) => {
        await noop(`attempt ${ctx.attempt.number}`);
        if (ctx.attempt.number === 1) throw new Error("again");
        return ctx.attempt.number;
      };
      expect(await result(run)).toBe(2);
    });

    test("so may a run that is continued by hand", async () => {
      const charge = vi.fn(() => "paid").mockRejectedValueOnce(new NonRetryableError("declined"));
      const run = () => step("charge", charge).catch((error) => noop("tell").then(() => Promise.reject(error)));
      const started = await mockTask(task({ id: "job", run }), { runOn }).trigger();
      await runs.retry(started.id, { force: true });
      expect(await started.result()).toBe("paid");
    });

    test.each([1, 2, 3, 4, 5, 6])("ten random programs from seed %i", async (seed) => {
      let state = seed;
      const pick = (n) => {
        state = (state * 48271) % 2147483647;
        return state % n;
      };
      const model = scriptedModel((_, index) => `reply ${index}`);
      let started;
      const body = ({ idempotencyKey }) => started.push(idempotencyKey) && sleep(started.length % 3, Math.random());
      const program = (depth) => {
        const seconds = 1 + pick(3);
        const leaves = [
          () => step("work", body),
          () => step("work", body),
          () => wait.for({ seconds }).then(() => seconds),
          (input) => child.triggerAndWait(input).unwrap(),
          (input) => child.batchTriggerAndWait([{ payload: input }, { payload: 0 }]).then(({ runs }) => runs[0].output),
          (input) => generateText({ model, prompt: JSON.stringify([input]) }).then(({ text }) => text),
          (input) => streamText({ model, prompt: JSON.stringify([input]) }).text,
        ];
        if (depth === 0) return leaves[pick(leaves.length)];
        const [a, b] = [program(depth - 1), program(pick(depth))];
        return [
          async (input) => b(await a(input)),
          (input) => Promise.all([a(input), b(input)]),
          (input) => Promise.race([a(input), b(input)]),
        ][pick(3)];
      };
      for (let round = 0; round < 10; round++) {
        started = [];
        const run = program(3);
        expect(await result(() => run(0))).not.toBeNull();
        expect(started).toEqual([...new Set(started)]);
      }
    });
  });
});
