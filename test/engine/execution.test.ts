import { describe, expect, test } from "vitest";
import { generateText } from "../../src/ai/text.ts";
import { MAX_ENTRIES } from "../../src/engine/execution.ts";
import { INTERRUPTION_BUDGET } from "../../src/engine/ledger.ts";
import { logger } from "../../src/engine/logger.ts";
import { counter } from "../../src/engine/scope.ts";
import { step } from "../../src/engine/step.ts";
import { wait } from "../../src/engine/wait.ts";
import { MemoryHost } from "./memory-host.ts";
import { suite } from "./suite.ts";

const DAY = 86_400_000;

describe.each([
  ["in memory", {}],
  ["in memory, replayed after every wait", { hibernate: true }],
])("the engine's suite %s", (_, options) => {
  test.each(Object.keys(suite))("%s", async (name) => {
    const count = counter();
    expect(await new MemoryHost(options).run(() => suite[name].run((key) => count(key) + 1))).toEqual(
      suite[name].expected,
    );
  });
});

describe("time", () => {
  test("a wait keeps the deadline that it began with", async () => {
    const host = new MemoryHost({ hibernate: true });
    await host.run(() => Promise.all([wait.for("3d"), wait.for("1d").then(() => wait.for({ days: 1 }))]));
    expect(host.clock.time).toBe(3 * DAY);
    expect(host.executions).toBe(4);
  });

  test("retries wait 1 s, then 2 s, and stop at three attempts", async () => {
    const host = new MemoryHost();
    const times = [];
    const fail = () => Promise.reject(new Error(`attempt ${times.push(host.clock.time)}`));
    await expect(host.run(() => step("fail", fail))).rejects.toThrow("attempt 3");
    expect(times).toEqual([0, 1000, 3000]);
  });

  test("steps run back to back, with no replay between them", async () => {
    const host = new MemoryHost({ hibernate: true });
    await host.run(async () => {
      for (let index = 0; index < 200; index++) await step("tick", () => index);
    });
    expect(host.executions).toBe(1);
  });

  test("a timer that fell due during an outage beats a step that finishes after it", async () => {
    const host = new MemoryHost({
      downtime: DAY,
      crash: (write, number) => write.op === "settle" && number < 3 && "before",
    });
    const race = () => Promise.race([wait.for("1h").then(() => "timer"), step("work", () => "step")]);
    expect(await host.run(race)).toBe("timer");
  });

  test("a race's loser is aborted when the function returns", async () => {
    let signal;
    const loser = (context) => new Promise(() => ({ signal } = context));
    await new MemoryHost().run(() => Promise.race([step("loser", loser), wait.for("1s")]));
    expect(signal.aborted).toBe(true);
  });
});

test("a run that makes too many durable calls is told to use subtasks", async () => {
  const waits = () => Promise.all(Array.from({ length: MAX_ENTRIES + 1 }, () => wait.for("1s")));
  await expect(new MemoryHost().run(waits)).rejects.toThrow(/at most 50000 durable calls/);
});

describe("interruptions", () => {
  test("work that always crashes ends with a clear error", async () => {
    const host = new MemoryHost({ crash: (write) => write.op === "settle" && "before" });
    let bodies = 0;
    await expect(host.run(() => step("poison", () => bodies++))).rejects.toMatchObject({ code: "crashed" });
    expect(bodies).toBe(INTERRUPTION_BUDGET + 1);
  });

  test("each committed step refills the budget", async () => {
    const host = new MemoryHost({ crash: (write) => write.op === "settle" && "after" });
    const total = await host.run(async () => {
      let sum = 0;
      for (let index = 0; index < 20; index++) sum += await step("add", () => 1);
      return sum;
    });
    expect([total, host.executions]).toEqual([20, 21]);
  });

  test("an interrupted attempt does not use up a retry", async () => {
    const host = new MemoryHost({ crash: (_, number) => number === 1 && "before" });
    expect(await host.run(() => step("once", ({ attempt }) => attempt, { retry: { maxAttempts: 1 } }))).toBe(2);
    expect(host.spans.map(({ status }) => status)).toEqual(["interrupted", "ok"]);
  });

  test('onInterrupt: "fail" reports an unknown outcome instead of running again', async () => {
    const host = new MemoryHost({ crash: (_, number) => number === 1 && "before" });
    let bodies = 0;
    const pay = () => step("pay", () => bodies++, { onInterrupt: "fail" });
    await expect(host.run(pay)).rejects.toMatchObject({ code: "outcome_unknown" });
    expect(bodies).toBe(1);
  });
});

describe("code that changes while a run waits", () => {
  async function deploy(before, after) {
    const host = new MemoryHost();
    expect(await host.run(before, { until: 0 })).toBe("suspended");
    return host.run(after);
  }
  const say = (name, text) => step(name, () => text);

  test("earlier steps can be moved and removed, and others added ahead", async () => {
    const result = await deploy(
      async () => [await say("a", "old"), await say("b", "old"), await say("c", "old"), await wait.for("1d")],
      async () => [await say("c", "new"), await say("a", "new"), await say("new", "new"), await wait.for("1d")],
    );
    expect(result).toEqual(["old", "old", "new", undefined]);
  });

  test("another kind of entry under a key diverges", async () => {
    const changed = deploy(
      () => wait.for("1d", { key: "pause" }),
      () => step("pause", () => 1, { key: "pause" }),
    );
    await expect(changed).rejects.toThrow(/asks for step "pause" where the journal has timer "pause"/);
  });
});

describe("replay", () => {
  test("logs are recorded once", async () => {
    const host = new MemoryHost({ hibernate: true });
    await host.run(async () => {
      for (const name of ["first", "second"]) {
        logger.info(name);
        await step(name, () => logger.warn(`in ${name}`));
        await wait.for("1d");
      }
    });
    expect(host.logs.map(({ name }) => name)).toEqual(["first", "in first", "second", "in second"]);
  });

  const model = {
    specificationVersion: "v4",
    provider: "test",
    modelId: "scripted",
    supportedUrls: {},
    doGenerate: async () => ({
      content: [{ type: "text", text: "hello" }],
      finishReason: { unified: "stop" },
      usage: { inputTokens: {}, outputTokens: {} },
      warnings: [],
    }),
  };

  test("a slow hook of the AI SDK does not change who wins a race", async () => {
    const host = new MemoryHost({ hibernate: true });
    const winners = [];
    await host.run(async () => {
      const speaker = generateText({ model, prompt: "hi", onStepEnd: () => host.clock.sleep(500) });
      winners.push(await Promise.race([speaker.then(() => "model"), wait.for("100ms").then(() => "timer")]));
      await wait.for("1d");
    });
    expect(winners).toEqual(["model", "model"]);
  });

  test("a hook that awaits another branch does not deadlock", async () => {
    const result = await new MemoryHost().run(async () => {
      const other = wait.for("1s");
      return (await generateText({ model, prompt: "hi", onStepEnd: () => other })).text;
    });
    expect(result).toBe("hello");
  });

  test("a model call that is replayed with another prompt is flagged, and the prompt is never stored", async () => {
    const host = new MemoryHost({ hibernate: true });
    await host.run(async () => {
      await generateText({ model, prompt: `private ${host.executions}` });
      await wait.for("1d");
    });
    expect(host.logs).toMatchObject([{ name: expect.stringContaining("another prompt") }]);
    expect(new TextDecoder().decode(host.ledger.read("generateText#0/0"))).not.toContain("private");
  });

  test("a durable call outside any run names the fix", async () => {
    await expect(step("lost", () => 1)).rejects.toThrow("only works inside a task or an agent");
  });
});
