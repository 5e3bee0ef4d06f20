import * as sdk from "ai";
import { generateText, step, streamText, task, wait } from "stint";
import { mockChatAgent, mockTask, scriptedModel } from "stint/test";
import { expect, test } from "vitest";
import { z } from "zod";
import { currentContext } from "../../src/engine/scope.ts";
import { agentWith, apiError, named } from "../models/support.ts";

const auth = { subject: "ada" };
const tools = { look: sdk.tool({ inputSchema: z.object({}), execute: () => "seen" }) };
const looking = () => named("main", scriptedModel([{ toolCalls: [{ name: "look" }] }, "Done."]));

/** A capability whose middleware notes who made each request and ran each tool. */
function spy() {
  const seen = [];
  const note = ({ auth }, what, next) => {
    seen.push(`${auth.subject} ${what}`);
    return next();
  };
  const plugin = {
    name: "spy",
    modelMiddleware: ({ context }) => ({
      wrapGenerate: ({ model, doGenerate }) => note(context, `generate ${model.modelId}`, doGenerate),
      wrapStream: ({ model, doStream }) => note(context, `stream ${model.modelId}`, doStream),
    }),
    toolMiddleware: ({ context }) => ({ wrapExecute: ({ name, execute }) => note(context, name, execute) }),
  };
  return { seen, plugins: [plugin] };
}

const inStep = (call) => (options) => step("ask", () => call(options));
const generated = (call) => async (options) => (await call(options)).text;
const streamed = (call) => (options) => call(options).text;

test.each([
  ["generateText", "generate", generated(generateText)],
  ["streamText", "stream", streamed(streamText)],
  ["generateText in a step", "generate", inStep(generated(generateText))],
  ["streamText in a step", "stream", inStep(streamed(streamText))],
  ["the SDK's generateText in a step", "generate", inStep(generated(sdk.generateText))],
  ["the SDK's streamText in a step", "stream", inStep(streamed(sdk.streamText))],
])("middleware surrounds each request and tool of %s once, and no replay", async (_, kind, ask) => {
  const [{ seen, plugins }, model] = [spy(), looking()];
  const prepareStep = ({ model }) => ({ model }); // which must not get it wrapped twice
  async function run() {
    const text = await ask({ model, tools, prompt: "Hi", stopWhen: sdk.isStepCount(2), prepareStep });
    await wait.for("1h");
    return text;
  }
  const harness = mockTask(task({ id: "ask", run }), { auth, plugins });
  const started = await harness.trigger();
  await harness.crash();
  await harness.advance("1h");
  expect(await started.result()).toBe("Done.");
  expect(seen).toEqual([`ada ${kind} main`, "ada look", `ada ${kind} main`]);
});

test.each([
  ["a durable call", generated(generateText)],
  ["a step", inStep(generated(generateText))],
])("a fallback in %s passes through it as itself", async (_, ask) => {
  const { seen, plugins } = spy();
  const [model, fallback] = [named("main", scriptedModel([apiError(503)])), named("backup", scriptedModel(["Hi."]))];
  await mockTask(task({ id: "ask", run: () => ask({ model, fallback, prompt: "Hi" }) }), { auth, plugins }).trigger();
  expect(seen).toEqual(["ada generate main", "ada generate backup"]);
});

test("so does a chat's summary", async () => {
  const { seen, plugins } = spy();
  const answering = (id) =>
    named(
      id,
      scriptedModel(() => "Yes."),
    );
  const compaction = { model: answering("summariser"), maxMessages: 8 };
  const chat = mockChatAgent(agentWith({ model: answering("main") }, { compaction }), { auth, plugins });
  for (let turn = 0; turn < 6; turn++) await chat.send("Well?");
  expect(seen.filter((line) => line !== "ada stream main")).toEqual(["ada generate summariser"]);
});

test("subtasks inherit what a capability adds to the context, and its hooks see it", async () => {
  const ended = [];
  const plugin = {
    name: "drill",
    veto: (effect, { inherited }) => (inherited.drill ? `A drill may not ${effect}.` : undefined),
    onRunEnd: ({ task, status, context }) => ended.push([task.id, status, context.inherited.drill]),
  };
  const leaf = task({ id: "leaf", run: async () => (await wait.forApproval()).reason });
  const middle = task({ id: "middle", run: () => leaf.triggerAndWait().unwrap() });
  function run() {
    currentContext().inherited.drill = "fire";
    return middle.triggerAndWait().unwrap();
  }
  const started = await mockTask(task({ id: "root", run }), { tasks: [middle, leaf], plugins: [plugin] }).trigger();
  expect(await started.result()).toBe("A drill may not ask a person.");
  expect(ended).toEqual([
    ["leaf", "COMPLETED", "fire"],
    ["middle", "COMPLETED", "fire"],
    ["root", "COMPLETED", undefined],
  ]);
});
