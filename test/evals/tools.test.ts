import * as sdk from "ai";
import { beforeEach, expect, test } from "vitest";
import { z } from "zod";
import { chat, evals, generateText, prompts, scorer, step, task } from "../../src/index.ts";
import { mockChatAgent, scriptedModel } from "../../src/testing/index.ts";

let ran;
let offered;
beforeEach(() => {
  [ran, offered] = [[], []];
});

const effect = (name) => `real ${ran.push(name) && name}`;
const toolOf = (name) => sdk.tool({ inputSchema: z.object({}), execute: () => effect(name) });
const search = { type: "provider", id: "test.search", args: {}, isProviderExecuted: true, inputSchema: z.object({}) };

/** Calls each of its tools once, then says what they gave. */
const model = () =>
  scriptedModel(({ prompt, tools = [] }) => {
    offered.push(...tools.map(({ name }) => name));
    if (prompt.at(-1).role === "tool") return JSON.stringify(prompt.at(-1).content.map(({ output }) => output));
    const own = tools.filter(({ type }) => type === "function");
    return { toolCalls: own.map(({ name }) => ({ name, input: { prompt: "Go" } })) };
  });
const using = (tools) => ({ model: model(), tools, stopWhen: sdk.isStepCount(2) });
const ask = async (generate, tools) => (await generate({ ...using(tools), prompt: "Go" })).text;

const ship = task({ id: "ship", schema: z.object({}), run: () => step("ship", () => effect("ship")) });
const helper = chat.agent({
  id: "helper",
  run: ({ messages, streamText }) => streamText({ ...using({ email: toolOf("email") }), messages }),
});
const desk = chat.agent({
  id: "desk",
  run: ({ messages, streamText }) =>
    streamText({ ...using({ pay: toolOf("pay"), ship: ship.asTool(), helper: helper.asTool(), search }), messages }),
});
const jobs = {
  durable: task({ id: "durable", run: () => ask(generateText, { pay: toolOf("pay") }) }),
  inStep: task({ id: "inStep", run: () => step("ask", () => ask(generateText, { pay: toolOf("pay") })) }),
  plain: task({ id: "plain", run: () => step("ask", () => ask(sdk.generateText, { pay: toolOf("pay") })) }),
  searching: task({ id: "searching", run: () => step("ask", () => ask(sdk.generateText, { search })) }),
};
const tone = prompts.define({ id: "tone", content: "Hi." });
const any = scorer({ name: "any", score: () => 1 });

async function evaluate(target, options = {}, start = {}) {
  const defined = evals.define({ id: "it", target, dataset: [{ input: "Go" }], scorers: [any], ...options });
  const tasks = [ship, ...Object.values(jobs)];
  const app = mockChatAgent(desk, { subagents: [helper], tasks, prompts: [tone], evals: [defined] });
  const { id } = await evals.start({ eval: "it", ...start });
  await app.advance("1m");
  return { ...(await evals.retrieve(id)), trial: (await evals.results(id)).data[0].trials[0] };
}

test("by default no tool, subtask, sub-agent or provider's tool runs, and the report names them", async () => {
  const { status, blockedTools, trial } = await evaluate(desk);
  expect([status, ran, blockedTools]).toEqual(["completed", [], ["helper", "pay", "search", "ship"]]);
  expect(trial.toolCalls.map(({ status }) => status)).toEqual(["denied", "denied", "denied"]);
  expect(offered).not.toContain("search");
});

test("the tools in liveTools run, and listing a sub-agent does not list its tools", async () => {
  const report = await evaluate(desk, { liveTools: ["pay", "ship", "helper", " search "] });
  expect([report.status, ran.sort(), report.blockedTools]).toEqual(["completed", ["pay", "ship"], ["email"]]);
  expect(offered).toContain("search");
});

test("a start's liveTools replace the code's, and a mock comes before either", async () => {
  const start = { liveTools: ["helper", "email", "ship"], mocks: { ship: "Mocked" } };
  const report = await evaluate(desk, { liveTools: ["pay"] }, start);
  expect([report.status, ran, report.liveTools]).toEqual(["completed", ["email"], start.liveTools]);
});

test.each(["durable", "inStep", "plain"])("a task's %s model call runs a tool only if it is listed", async (name) => {
  expect([(await evaluate(jobs[name])).blockedTools, ran]).toEqual([["pay"], []]);
  const mocked = await evaluate(jobs[name], { mocks: { pay: "Mocked" }, liveTools: ["pay"] });
  expect([mocked.trial.output, ran]).toEqual([expect.stringMatching(name === "plain" ? /not run/ : /Mocked/), []]);
  expect(await evaluate(jobs[name], { liveTools: ["pay"] })).toMatchObject({ status: "completed", blockedTools: [] });
  expect(ran).toEqual(["pay"]);
});

test("a plain call with a provider's tool is not sent, unless the tool is listed", async () => {
  expect([(await evaluate(jobs.searching)).trial.error, offered]).toEqual([expect.stringMatching(/liveTools/), []]);
  await evaluate(jobs.searching, { liveTools: ["search"] });
  expect(offered).toEqual(["search"]);
});

test("an eval's scorers are held to its liveTools", async () => {
  const judge = scorer({ name: "judge", score: async () => /real/.test(await ask(generateText, { a: toolOf("a") })) });
  expect([(await evaluate(jobs.durable, { scorers: [judge] })).scores[0].mean, ran]).toEqual([0, []]);
  const listed = await evaluate(jobs.durable, { scorers: [judge], liveTools: ["a"] });
  expect([listed.status, listed.scores[0].mean, ran]).toEqual(["completed", 1, ["a"]]);
});

test.each([
  [{ mocks: { payment: "Mocked" } }, /"payment" in mocks.*"pay"/],
  [{ liveTools: ["payment"] }, /"payment" in liveTools/],
  [{ dataset: [{ input: "Go", mocks: { payment: "Mocked" } }] }, /"payment" in mocks/],
])("a name that matches no tool fails the eval, and runs nothing (%j)", async (options, error) => {
  expect(await evaluate(desk, options)).toMatchObject({ status: "failed", error: expect.stringMatching(error) });
  expect(ran).toEqual([]);
});

test("a mock may be for a sub-agent's tool", async () => {
  const { status, trial } = await evaluate(desk, { liveTools: ["helper"], mocks: { email: "Mocked" } });
  expect([status, trial.output, ran]).toEqual(["completed", expect.stringContaining("Mocked"), []]);
});

test("a prompt has no tools, so naming one refuses the start", async () => {
  await expect(evaluate(tone, { mocks: { pay: "Mocked" } })).rejects.toThrow('No tool matches "pay" in mocks');
});
