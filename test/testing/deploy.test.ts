import { isStepCount, tool } from "ai";
import { afterEach, describe, expect, test, vi } from "vitest";
import { z } from "zod";
import { changed, chat, generateText, runs, task, wait } from "../../src/index.ts";
import { mockChatAgent, mockTask, scriptedModel } from "../../src/testing/index.ts";
import { shop } from "./shop.ts";

const code = (run) => ({ tasks: [task({ id: "order", run })] });
const webhook = async () => (await wait.forToken(await wait.createToken())).output;
const bossOnly = ({ auth }) => auth.subject === "boss";
const [boss, intern] = [{ as: { subject: "boss" } }, { as: { subject: "intern" } }];

afterEach(() => vi.restoreAllMocks());

describe.each(["object", "consumer"])("in its %s", (runOn) => {
  /** Starts `program` as it is at first. `deploy(edit)` gives it that argument from then on. */
  async function start(program, options) {
    const world = shop();
    const app = mockTask(code(() => program(world)).tasks[0], { runOn, ...options });
    const run = await app.trigger();
    return { world, app, run, deploy: (edit) => app.deploy(code(() => program(world, edit))) };
  }

  const paying = async (world, { name = "pay", was } = {}) => [await world.step(name, { was }), await webhook()];

  test("a renamed step holds the run, which still takes its token, and `was` frees it", async () => {
    const { world, run, deploy } = await start(paying);
    await deploy({ name: "send-payment" });
    await run.completeToken("settled");
    expect(await run.retrieve()).toMatchObject({
      status: "DIVERGED",
      divergence: { recorded: 'step "pay"', asked: 'step "send-payment"', message: expect.stringContaining("was:") },
    });
    await expect(run.result()).rejects.toThrow("is DIVERGED");

    await deploy({ name: "send-payment", was: "pay" });
    expect([await run.result(), world.names()]).toEqual([["pay 1", "settled"], ["pay"]]);
  });

  test("a held run is freed by a rollback, or resumed on the new path, or cancelled", async () => {
    const { world, app, run, deploy } = await start(paying);
    const [resumed, cancelled] = [await app.trigger(), await app.trigger()];
    await expect(run.resume()).rejects.toMatchObject({ code: "run_conflict" });
    await deploy({ name: "send-payment" });
    for (const held of [run, resumed, cancelled]) await held.completeToken("settled");

    await resumed.resume();
    expect(await resumed.result()).toEqual(["send-payment 1", "settled"]);
    await cancelled.cancel();
    await deploy();
    expect([await run.result(), await cancelled.status()]).toEqual([["pay 1", "settled"], "CANCELED"]);
    expect(world.names()).toEqual(["pay", "pay", "pay", "send-payment"]);
  });

  test("a step put before the token that beat a timer does not flip the race", async () => {
    const { world, app, run, deploy } = await start(async (world, edited) => {
      const token = await wait.createToken();
      const paid = async () => {
        if (edited) await world.step("audit");
        return wait.forToken(token);
      };
      await world.step((await Promise.race([paid(), wait.for("1h")])) ? "ship" : "cancel-order");
      await wait.for("1d");
    });
    await run.completeToken();
    await app.advance("2h");
    await deploy(true);
    await app.advance("1d");
    expect([await run.status(), world.names()]).toEqual(["DIVERGED", ["ship"]]);
  });

  test("removing a timer does not end the next one early, and changing its duration holds nothing", async () => {
    const { world, app, run, deploy } = await start(async (world, first = "1h") => {
      if (first) await wait.for(first);
      await world.step("remind");
      await wait.for("30d");
      await world.step("close");
    });
    await app.advance("2h");
    await deploy(null);
    await app.advance("30d");
    expect([await run.status(), world.names()]).toEqual(["DIVERGED", ["remind"]]);
    await deploy("30d");
    await run.result();
    expect(world.names()).toEqual(["remind", "close"]);
  });

  test("changed() keeps a new step out of the runs that are past it, and only those", async () => {
    const { world, app, run, deploy } = await start(async (world, edited) => {
      await wait.for("1h");
      const checked = edited && changed("sanctions") && (await world.step("sanctions"));
      await world.step("pay");
      await wait.for("1d");
      return checked;
    });
    await app.advance("2h");
    const early = await app.trigger();
    await deploy(true);
    expect([await run.result(), await early.result()]).toEqual([false, "sanctions 1"]);
    expect(world.names()).toEqual(["pay", "sanctions", "pay"]);
  });

  test.each(["before", "after"])("an approval of 50, given %s the deploy, never approves 5000", async (when) => {
    const { world, app, run, deploy } = await start(async (world, amount = 50) => {
      const { approved } = await wait.forApproval({ input: { amount } });
      await wait.for("1h");
      return approved && world.step(`refund ${amount}`);
    });
    if (when === "before") await run.approve();
    await deploy(5000);
    if (when === "after") await run.approve();
    await app.advance("2h");
    expect((await run.retrieve()).divergence.message).toContain("with another input");

    await run.resume();
    expect((await run.retrieve()).pendingApprovals).toMatchObject([{ input: { amount: 5000 } }]);
    await run.deny();
    expect([await run.result(), world.names()]).toEqual([false, []]);
  });

  test("a wait for one token never gets another's value", async () => {
    const { app, run, deploy } = await start(async (_, edited) => {
      const [a, b] = [await wait.createToken(), await wait.createToken()];
      const first = edited && (await wait.forToken(b)).output;
      return [first, (await wait.forToken(a)).output];
    });
    await deploy(true);
    await run.completeToken("for A");
    expect(await run.status()).toBe("DIVERGED");
    await run.resume();
    await run.completeToken("for B");
    await app.settle();
    expect(await run.result()).toEqual(["for B", "for A"]);
  });

  test("a wait for a subtask never gets another task's result", async () => {
    const tasks = ["quote", "charge"].map((id) => task({ id, run: () => id }));
    const program = async (_, index = 0) => [
      await tasks[index].triggerAndWait(null, { key: "child" }).unwrap(),
      await webhook(),
    ];
    const { app, run, deploy } = await start(program, { tasks });
    await deploy(1);
    await run.completeToken();
    expect((await run.retrieve()).divergence).toMatchObject({ recorded: 'subtask "quote"', asked: 'subtask "charge"' });
    expect(await app.runs(tasks[1])).toEqual([]);
  });

  test("a model call put before another holds the run, and a reworded prompt with a new link does not", async () => {
    const model = scriptedModel(["Summary."]);
    const download = async () => [{ data: new Uint8Array([1]), mediaType: "image/png" }];
    const file = { type: "file", mediaType: "image/png", data: new URL("https://files.test/a.png") };
    const { run, deploy } = await start(async (_, { prompt = "Summarise", classify } = {}) => {
      if (classify) await generateText({ model, prompt: "Classify" });
      return [(await generateText({ model, prompt, experimental_download: download })).text, await webhook()];
    });
    await deploy({ classify: true });
    await run.completeToken("done");
    expect((await run.retrieve()).divergence.message).toContain("changed places");
    await deploy({ prompt: [{ role: "user", content: [{ type: "text", text: "Be brief" }, file] }] });
    expect([await run.result(), model.calls.length]).toEqual([["Summary.", "done"], 1]);
  });

  const approving = async (world, { name = "draft", added } = {}) => {
    await world.step(name);
    if (added) await world.step(added);
    return (await wait.forApproval({ input: { amount: 50 }, approver: bossOnly })).approved;
  };

  test("a step added just before an open approval runs, and its approver still decides", async () => {
    const { world, run, deploy } = await start(approving);
    await deploy({ added: "notify" });
    await expect(run.approve(undefined, intern)).rejects.toThrow("someone its approver accepts");
    await run.approve(undefined, boss);
    expect([await run.result(), world.names()]).toEqual([true, ["draft", "notify"]]);
  });

  test("where the approver cannot be reached, the refusal says so, and an admin may answer", async () => {
    vi.spyOn(console, "error").mockImplementation(() => {});
    const { app, run, deploy } = await start(approving);
    const denied = await app.trigger();
    await deploy({ name: "compose" });
    await expect(run.approve(undefined, boss)).rejects.toThrow("cannot be reached");
    await run.approve();
    await denied.deny();
    expect([await run.status(), (await run.retrieve()).pendingApprovals]).toEqual(["DIVERGED", []]);
    await deploy();
    expect([await run.result(), await denied.result()]).toEqual([true, false]);
  });

  test("an admin can deny what the approver would not let them approve", async () => {
    const { run } = await start(approving);
    await expect(run.approve()).rejects.toThrow("someone its approver accepts");
    await run.deny();
    expect(await run.result()).toBe(false);
  });
});

describe("in a chat", () => {
  const calling = (...names) => ({
    toolCalls: names.map((name) => ({ name, input: name === "clerk" ? { prompt: "Go" } : {} })),
  });
  const slow = task({ id: "slow", schema: z.object({}), run: () => wait.for("1h").then(() => "shipped") });

  /** An agent that makes these steps first. */
  function agent(id, world, steps, tools = {}) {
    const acting = (name) => tool({ inputSchema: z.object({}), execute: (_, context) => world.call(name, context) });
    return chat.agent({
      id,
      async run({ messages, streamText }) {
        for (const name of steps) await world.step(name);
        return streamText({
          model: "real",
          messages,
          stopWhen: isStepCount(9),
          tools: { charge: acting("charge"), refund: acting("refund"), slow: slow.asTool(), ...tools },
          toolApproval: { refund: "user-approval" },
          toolPolicy: { refund: { approver: bossOnly } },
        });
      },
    });
  }

  test("a step added before an approval leaves the right person able to answer", async () => {
    const world = shop();
    const model = scriptedModel([calling("refund"), "Refunded."]);
    const app = mockChatAgent(agent("support", world, []), { model, tasks: [slow] });
    await app.send("Refund it");
    await app.deploy({ agents: [agent("support", world, ["profile"])] });
    await expect(app.approve(undefined, intern)).rejects.toThrow("someone its approver accepts");
    expect((await app.approve(undefined, boss)).text).toBe("Refunded.");
    expect(world.keys("refund")).toHaveLength(1);
  });

  test("a turn that diverges ends with an error and its tools' true results, and the next is answered", async () => {
    vi.spyOn(console, "error").mockImplementation(() => {});
    const world = shop();
    const model = scriptedModel([calling("charge"), calling("slow"), "Hello again."]);
    const app = mockChatAgent(agent("support", world, ["profile"]), { model, tasks: [slow] });
    await app.send("Buy it");
    await app.deploy({ agents: [agent("support", world, ["load-profile"])] });
    await app.reply();
    await app.advance("2h");
    const { status, error, message } = await app.reply();
    expect([status, typeof error, world.names()]).toEqual(["idle", "string", ["profile", "charge"]]);
    expect(message.parts.filter(({ toolCallId }) => toolCallId)).toMatchObject([
      { state: "output-available", output: "charge 1" },
      { state: "output-available", output: "shipped" },
    ]);
    expect((await app.send("Hello?")).text).toBe("Hello again.");
  });

  test("a sub-agent is held, and its chat goes on once a rollback frees it", async () => {
    const world = shop();
    const clerk = agent("clerk", world, ["open-case"]);
    const model = scriptedModel([calling("clerk"), calling("slow"), "Filed.", "All done."]);
    const support = agent("support", world, [], { clerk: clerk.asTool() });
    const app = mockChatAgent(support, { model, tasks: [slow], subagents: [clerk] });
    await app.send("File it");
    await app.deploy({ subagents: [agent("clerk", world, ["start-case"])] });
    await app.advance("2h");
    const [run] = await app.runs({ id: "$agent:clerk" });
    expect((await runs.retrieve(run.id)).divergence).toMatchObject({ recorded: 'step "open-case"' });

    await app.deploy({ subagents: [clerk] });
    await app.advance("1m");
    expect([(await app.reply()).text, world.names()]).toEqual(["All done.", ["open-case"]]);
  });
});
