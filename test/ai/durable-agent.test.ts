import { setTimeout as sleep } from "node:timers/promises";
import { APICallError, Output, ToolLoopAgent, tool } from "ai";
import { describe, expect, test, vi } from "vitest";
import { z } from "zod";
import { chat, durable, evals, PublicError, scorers, step, task, wait } from "../../src/index.ts";
import { mockChatAgent, mockTask, scriptedModel } from "../../src/testing/index.ts";

const calling = (name, input = {}) => ({ toolCalls: [{ name, input }] });
const toolOf = (execute) => tool({ inputSchema: z.object({}), execute });
const failure = (statusCode) => new APICallError({ message: "No.", statusCode, url: "", requestBodyValues: {} });
const runOf = (run, options) => mockTask(task({ id: "job", run }), options).trigger();
const textOf = (agent, method, call) => agent[method](call).then(({ text }) => text);

describe.each(["generate", "stream"])("durable(agent).%s", (method) => {
  test("runs its tool once, through a wait and a crash", async () => {
    const pay = vi.fn(() => "paid");
    const model = scriptedModel([calling("pay"), "Done."]);
    const agent = durable(new ToolLoopAgent({ model, tools: { pay: toolOf(pay) } }));
    async function run() {
      const text = await textOf(agent, method, { prompt: "Pay" });
      await wait.for("1d");
      return text;
    }
    const app = mockTask(task({ id: "job", run }));
    expect(await (await app.crash({ after: "pay" }, () => app.trigger())).result()).toBe("Done.");
    expect([pay.mock.calls.length, model.calls.length]).toEqual([1, 2]);
  });

  test("sends what the plain agent sends, and calls the same hooks in the same order", async () => {
    const hooks = ["onStart", "onStepStart", "onToolExecutionStart", "onToolExecutionEnd", "onStepEnd", "onFinish"];
    async function use(wrap) {
      const heard = [];
      const listening = (who) => Object.fromEntries(hooks.map((name) => [name, () => heard.push(`${who} ${name}`)]));
      const model = scriptedModel([calling("look"), '{"total":7}']);
      const agent = new ToolLoopAgent({
        model,
        instructions: "Count.",
        temperature: 0.2,
        headers: { "x-team": "a", "x-none": undefined },
        providerOptions: { acme: { fast: true } },
        tools: { look: toolOf(() => "seven") },
        output: Output.object({ schema: z.object({ total: z.number() }) }),
        callOptionsSchema: z.object({ plan: z.string().default("free") }),
        prepareCall: ({ options, ...call }) => ({ ...call, instructions: `${call.instructions} ${options.plan}` }),
        prepareStep: ({ stepNumber }) => ({ maxOutputTokens: 100 + stepNumber }),
        ...listening("agent"),
      });
      const result = await wrap(agent)[method]({ prompt: "Go", options: {}, ...listening("call") });
      const output = await result.output;
      await sleep(0);
      return { output, heard, calls: JSON.stringify(model.calls.map(({ abortSignal, ...call }) => call)) };
    }
    const plain = await use((agent) => agent);
    expect(plain).toMatchObject({ output: { total: 7 }, calls: expect.stringContaining("Count. free") });
    expect(await use(durable)).toEqual(plain);
    expect(await (await runOf(() => use(durable), { replay: false })).result()).toEqual(plain);
  });

  test("checks call options, and tells onError of a failure", async () => {
    const onError = vi.fn();
    const model = scriptedModel(() => failure(401));
    const agent = durable(new ToolLoopAgent({ model, onError, callOptionsSchema: z.object({ plan: z.string() }) }));
    await expect(agent[method]({ prompt: "Go", options: { plan: 1 } })).rejects.toThrow(/options/);
    const run = await runOf(() => textOf(agent, method, { prompt: "Go", options: { plan: "a" } }), { replay: false });
    await expect(run.result()).rejects.toThrow(/FAILED/);
    expect(onError.mock.calls[0][0].error.message).toBe("No.");
  });

  test("falls back, to the call's own fallback if it has one", async () => {
    const model = scriptedModel(() => failure(529));
    const agent = durable(new ToolLoopAgent({ model }), { fallback: [scriptedModel(["Usual."])] });
    const fallback = [scriptedModel(["Other."])];
    const ask = (more) => textOf(agent, method, { prompt: "Go", ...more });
    expect(await (await runOf(async () => [await ask(), await ask({ fallback })])).result()).toEqual([
      "Usual.",
      "Other.",
    ]);
  });

  test("a call's toolPolicy adds to the agent's, and prepareCall cannot drop either", async () => {
    const flaky = vi.fn().mockRejectedValueOnce(new Error("Once.")).mockResolvedValue("ok");
    const plain = new ToolLoopAgent({
      model: scriptedModel([calling("flaky"), calling("pay"), "Done."]),
      tools: { flaky: toolOf(flaky), pay: toolOf(() => "paid") },
      toolApproval: { pay: "user-approval" },
      prepareCall: ({ model, tools, toolApproval, stopWhen, prompt }) => ({
        model,
        tools,
        toolApproval,
        stopWhen,
        prompt,
      }),
    });
    const agent = durable(plain, { toolPolicy: { pay: { approver: "operator" } } });
    const toolPolicy = { flaky: { retry: { maxAttempts: 2, minTimeoutInMs: 0 } } };
    const run = await runOf(() => textOf(agent, method, { prompt: "Go", key: "billing", toolPolicy }));
    await expect(run.approve("pay", { as: { subject: "al" } })).rejects.toMatchObject({ code: "forbidden" });
    await run.approve();
    expect(await run.result()).toBe("Done.");
    expect(flaky).toHaveBeenCalledTimes(2);
  });
});

test("calls made together keep their own answers, whichever is prepared first on a replay", async () => {
  const model = scriptedModel(({ prompt }) => `About ${prompt.at(-1).content[0].text}`);
  let prepared = 0;
  const prepareCall = (call) => sleep([20, 0, 0, 20][prepared++] ?? 0).then(() => call);
  const agent = durable(new ToolLoopAgent({ model, prepareCall }));
  const run = await runOf(() => Promise.all(["a", "b"].map((prompt) => textOf(agent, "generate", { prompt }))));
  expect(await run.result()).toEqual(["About a", "About b"]);
  expect(model.calls).toHaveLength(2);
});

test("a chat and a sub-agent may return its stream, with a step in prepareCall and an approval", async () => {
  const refund = vi.fn(() => "refunded");
  const profile = vi.fn(() => "Be kind.");
  const agentOf = (id, script, settings) => {
    const agent = durable(new ToolLoopAgent({ model: scriptedModel(script), ...settings }));
    return chat.agent({ id, run: ({ messages }) => agent.stream({ messages }) });
  };
  const clerk = agentOf("clerk", ["It is due."], {
    prepareCall: async (call) => ({ ...call, instructions: await step("profile", profile) }),
  });
  const desk = agentOf("desk", [calling("clerk", { prompt: "Check" }), calling("refund"), "Done."], {
    tools: { clerk: clerk.asTool(), refund: toolOf(refund) },
    toolApproval: { refund: "user-approval" },
  });
  const app = mockChatAgent(desk, { subagents: [clerk] });
  expect(await app.send("Refund it")).toMatchObject({ status: "waiting" });
  expect(await app.crash({ after: "refund" }, () => app.approve())).toMatchObject({ status: "idle", text: "Done." });
  expect([refund.mock.calls.length, profile.mock.calls.length]).toEqual([1, 1]);
});

test("an eval mocks its tools, and grades its reply, a fixed one and a refusal alike", async () => {
  const refund = vi.fn();
  const model = scriptedModel(({ prompt }) => prompt.at(-1).content[0].output?.value ?? calling("refund"));
  const agent = durable(new ToolLoopAgent({ model, tools: { refund: toolOf(refund) } }));
  const target = chat.agent({
    id: "desk",
    run({ messages, clientData }) {
      if (clientData === "blocked") throw new PublicError("On hold.");
      return clientData ? chat.reply("Closed.") : agent.stream({ messages });
    },
  });
  const dataset = [undefined, "closed", "blocked"].map((clientData) => ({
    input: "Refund",
    clientData,
    expected: ".",
  }));
  const graded = evals.define({
    id: "desk",
    target,
    dataset,
    scorers: [scorers.contains()],
    mocks: { refund: "Mocked." },
  });
  const app = mockChatAgent(target, { evals: [graded] });
  const { id } = await evals.start({ eval: "desk" });
  await app.advance("2m");
  const { data } = await evals.results(id);
  expect(JSON.stringify(data)).toMatch(/"Mocked\.".*"Closed\.".*"On hold\."/);
  expect(refund).not.toHaveBeenCalled();
});

test("what it could not honour is refused", () => {
  class Custom extends ToolLoopAgent {
    generate() {}
  }
  const settings = { model: scriptedModel([]) };
  for (const given of [undefined, {}, new Custom(settings)]) expect(() => durable(given)).toThrow(/takes a ToolLoop/);
  expect(() => durable(new ToolLoopAgent(settings), { toolPolicies: {} })).toThrow(/no option "toolPolicies"/);
});
