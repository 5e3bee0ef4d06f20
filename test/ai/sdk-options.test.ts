// Each of the SDK's options gives, in a task, what it gives in the plain SDK.
import * as sdk from "ai";
import * as stint from "stint";
import { mockChatAgent, scriptedModel } from "stint/test";
import { describe, expect, test, vi } from "vitest";
import { z } from "zod";
import { connect } from "../harness/providers/packages.ts";
import { Providers } from "../harness/providers/server.ts";
import { gate } from "../harness/world.ts";
import { calling, chatWith, inTask, LOOP, said, streaming, tool } from "./setups.ts";

async function* upload() {
  yield* ["10%", "50%", "done"];
}
const lookup = tool(() => "found");
const withInput = (name, input) => ({ toolCalls: [{ name, input }] });
const runsTools = (tools) =>
  tool((_, options) => Promise.all(Object.values(tools).map((each) => each.execute({}, options))));
const code = sdk.experimental_toolCaller(runsTools({}), { type: "local", bind: runsTools });

class Counter {
  inputSchema = z.object({});
  start = 7;
  get description() {
    return "Counts.";
  }
  async execute() {
    return this.start;
  }
}

/** Each gives the model's first replies and the options, which may `note` what they are called with. */
const CASES = {
  "a function that returns a generator": () => [
    [calling("a", "lookup")],
    { tools: { a: tool(() => upload()), lookup }, toolCallConcurrency: 1 },
  ],
  "a generator that fails": () => {
    async function* execute() {
      yield "10%";
      throw new Error("Full.");
    }
    return [[calling("a")], { tools: { a: tool(execute) } }];
  },
  "a tool that is a class": () => [[calling("a")], { tools: { a: new Counter() } }],
  "a dynamic tool": () => [
    [calling("a")],
    { tools: { a: sdk.dynamicTool({ ...lookup, title: "A", metadata: { b: 1 } }) } },
  ],
  "a tool's hooks and context": (note) => {
    const hooks = { onInputStart: ({ context }) => note(context), onInputAvailable: ({ input }) => note(input) };
    const a = tool((_, { context }) => context, {
      ...hooks,
      description: ({ context }) => `Up to ${context.limit}.`,
      contextSchema: z.object({ limit: z.number().default(5) }),
      needsApproval: (_, { context }) => context.limit !== 5,
    });
    return [[calling("a")], { tools: { a }, toolsContext: { a: {} } }];
  },
  "a tool that calls tools": () => [
    [calling("code")],
    { tools: { code, lookup }, experimental_toolCallers: { lookup: ["code"] } },
  ],
  "a provider's tool that calls tools": () => {
    const prepareProviderOptions = () => ({ test: { caller: "code" } });
    const code = sdk.experimental_toolCaller(lookup, { type: "provider", prepareProviderOptions });
    return [[], { tools: { code, lookup }, experimental_toolCallers: { lookup: ["code"] } }];
  },
  toolSearch: () => [
    [withInput("search", { query: "lookup" }), calling("lookup")],
    { tools: { search: sdk.toolSearch(), lookup: { ...lookup, deferLoading: true } } },
  ],
  "repairToolCall and refineToolInput": () => [
    [calling("Lookup")],
    {
      tools: { lookup: tool((input) => input) },
      repairToolCall: async ({ toolCall }) => ({ ...toolCall, toolName: "lookup" }),
      experimental_refineToolInput: { lookup: () => ({ refined: true }) },
    },
  ],
  prepareStep: (note) => {
    const prepareStep = ({ stepNumber, messages, model, runtimeContext }) => {
      note([model.modelId, runtimeContext]);
      const later = { activeTools: [], instructions: "End.", messages: messages.slice(0, 1), temperature: 0 };
      return stepNumber > 0 ? later : { toolChoice: "required", runtimeContext: { seen: true } };
    };
    return [[calling("lookup")], { tools: { lookup }, prepareStep }];
  },
  settings: () => {
    const settings = { seed: 1, topK: 2, stopSequences: ["x"], reasoning: "low", headers: { a: "b" } };
    return [[], { ...settings, tools: { lookup, b: lookup }, toolOrder: ["b"], providerOptions: { test: { a: 1 } } }];
  },
  callbacks: (note) => {
    const names = ["onStart", "onStepStart", "onToolExecutionStart", "onToolExecutionEnd", "onStepFinish", "onFinish"];
    const callbacks = Object.fromEntries(names.map((name) => [name, () => note(name)]));
    return [[calling("lookup")], { tools: { lookup }, ...callbacks }];
  },
  transform: () => {
    const transform = (part, controller) => controller.enqueue(part.output ? { ...part, output: "hidden" } : part);
    return [
      [calling("lookup")],
      { tools: { lookup }, experimental_transform: () => new TransformStream({ transform }) },
    ];
  },
};

async function observe(call, model, options, notes) {
  const result = await call({ ...LOOP, model, ...options });
  const results = [];
  for await (const { type, output, preliminary } of result.stream ?? [])
    if (type === "tool-result") results.push({ output, preliminary });
  const requests = model.calls.map(({ abortSignal, ...request }) => request);
  return JSON.stringify({ results, notes, requests, messages: await result.responseMessages }, null, 1);
}

describe.each(["generateText", "streamText"])("%s", (method) => {
  test.each(Object.entries(CASES))("%s", async (_, make) => {
    const run = (library) => {
      const notes = [];
      const [replies, options] = make((note) => void notes.push(note));
      return observe(library[method], scriptedModel([...replies, "Done."]), options, notes);
    };
    const plain = await run(sdk);
    expect(plain).toContain("Done.");
    expect(await inTask(() => run(stint), { replay: false })).toBe(plain);
  });
});

test.each(Object.entries({ generateText: stint.generateText, streamText: stint.streamText }))(
  "%s includes the request's body when asked",
  async (_, call) => {
    const providers = new Providers();
    providers.script("job", [["Done."]]);
    const options = {
      ...connect("openai", "https://providers.test/job", providers.fetch),
      include: { requestBody: true },
    };
    const run = async () => (await (await call({ ...LOOP, ...options })).finalStep).request.body;
    expect(await inTask(run, { replay: false })).toMatchObject({ model: "gpt-5-mini" });
  },
);

test("a call inside a chat's step is given what toModelOutput shows, and no more", async () => {
  const model = scriptedModel([calling("card"), "Seen.", "Billing.", "Welcome."]);
  const tools = { card: tool(() => "4111", { toModelOutput: () => ({ type: "text", value: "A card." }) }) };
  const run = async ({ messages, streamText }) => {
    if (messages.length > 1)
      await stint.step("topic", async () => (await stint.generateText({ model, messages, tools })).text);
    return streamText({ model, messages, tools, stopWhen: LOOP.stopWhen });
  };
  const chat = mockChatAgent(stint.chat.agent({ id: "agent", run }));
  await chat.send("Go");
  expect((await chat.send("Thanks")).text).toBe("Welcome.");
  expect(model.calls[2].prompt[2].content[0].output.value).toBe("A card.");
});

test("a function that returns a generator shows its progress in a chat", async () => {
  const paused = gate();
  async function* slow() {
    yield "10%";
    await paused.pass();
    yield "done";
  }
  const seen = [];
  const onChunk = ({ chunk }) => void (chunk.type === "tool-result" && seen.push(chunk.output));
  const model = scriptedModel([calling("upload"), "Sent."]);
  const chat = chatWith(() => ({ model, tools: { upload: tool(() => slow()) }, onChunk }), { replay: false });
  await chat.send("Go");
  expect(seen).toEqual(["10%"]);
  paused.open();
  expect((await chat.reply()).message.parts[1]).toMatchObject({ state: "output-available", output: "done" });
});

test("a tool that another calls runs once, with a key of its own, and never without its approval", async () => {
  const [read, pay] = [vi.fn((_, { idempotencyKey }) => idempotencyKey), vi.fn()];
  const tools = { code, first: tool(read), second: tool(read), pay: tool(pay) };
  const experimental_toolCallers = { first: ["code"], second: ["code"], pay: ["code"] };
  const model = scriptedModel([calling("code"), "Done."]);
  const options = { ...LOOP, model, tools, experimental_toolCallers, toolApproval: { pay: "user-approval" } };
  await inTask(() => stint.generateText(options).then(() => stint.wait.for("1h")));
  expect(new Set(read.mock.results.map(({ value }) => value)).size).toBe(2);
  expect([read.mock.calls.length, pay.mock.calls.length]).toEqual([2, 0]);
  expect(model.calls[1].prompt.at(-1).content[0].output.value).toMatch(/"pay" was not approved/);
});

test("text after a call streams at once, the call waits for the step's end, and each keeps its place", async () => {
  const paused = gate();
  // With no start or end of their input, as some providers send them.
  const call = (toolCallId) => ({ type: "tool-call", toolCallId, toolName: "lookup", input: "{}" });
  const first = [...said("Hm.", "reasoning"), call("a"), ...said("And."), call("b"), ...said("So."), paused.pass];
  const model = streaming(first, said("Done."), said("Welcome."));
  const seen = [];
  const onChunk = ({ chunk }) => void (["text-delta", "tool-call"].includes(chunk.type) && seen.push(chunk.text));
  const chat = chatWith(() => ({ model, tools: { lookup }, onChunk }), { replay: false });
  await chat.send("Go");
  expect(seen).toEqual(["And.", "So."]);
  paused.open();
  await chat.send("Thanks");
  const orders = model.calls
    .slice(1)
    .map(({ prompt }) => prompt[1].content.map((part) => part.text ?? part.toolCallId));
  expect(orders).toEqual(Array(2).fill(["Hm.", "a", "And.", "b", "So."]));
});
