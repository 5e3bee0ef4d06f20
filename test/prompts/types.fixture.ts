// Compiled, never run, by types.test.ts.
import { openai } from "@ai-sdk/openai";
import { createProviderRegistry, gateway, type InferAgentUIMessage, Output, ToolLoopAgent, tool } from "ai";
import { chat, createApp, durable, generateText, prompts, streamText } from "stint";
import { expectTypeOf } from "vitest";
import { z } from "zod";

const inferred = prompts.define({ id: "a", model: "openai:gpt-5", content: "{{ name }} {{{user.id}}} {{! note }}" });
const fixed = prompts.define({ id: "b", content: "Hi" });
const sections = prompts.define({ id: "c", content: "{{#rows}}{{n}}{{/rows}}" });
const typed = prompts.define({
  id: "d",
  content: "{{count}}",
  variables: z.object({ count: z.number(), tone: z.string().default("warm") }),
});
createApp({ prompts: [inferred, fixed, sections, typed], models: createProviderRegistry({ openai }) });
createApp({ models: gateway });

await fixed.resolve();
await sections.resolve({ rows: [] });
await typed.resolve({ count: 1 }, { key: "first" });
// @ts-expect-error: the wrong type
await typed.resolve({ count: "1" });
// @ts-expect-error: `user` is missing
await inferred.resolve({ name: "Ada" });
// @ts-expect-error: they are needed
await inferred.resolve();

const withPrompt = await inferred.resolve({ name: "Ada", user: { id: 1 } });
streamText({ model: withPrompt.model, instructions: withPrompt.text, prompt: "Hi" });
await generateText({ withPrompt });
await generateText({ withPrompt: await fixed.resolve(), model: "openai:gpt-5" });
// @ts-expect-error: neither has a model
await generateText({ withPrompt: await fixed.resolve(), prompt: "Hi" });
// @ts-expect-error: no model
await generateText({ prompt: "Hi" });
// @ts-expect-error: both kinds of input
await generateText({ withPrompt, prompt: "Hi", messages: [] });

const tools = { add: tool({ inputSchema: z.object({ n: z.number() }), execute: ({ n }) => n + 1 }) };
const result = await generateText({
  withPrompt,
  prompt: "Hi",
  tools,
  toolApproval: { add: "user-approval" },
  toolPolicy: { add: { approver: "operator" } },
  output: Output.object({ schema: z.object({ sum: z.number() }) }),
  onStepEnd: ({ staticToolResults }) =>
    void expectTypeOf(staticToolResults[0]?.output).toEqualTypeOf<number | undefined>(),
});
expectTypeOf(result.output).toEqualTypeOf<{ sum: number }>();
// @ts-expect-error: no such tool
streamText({ withPrompt, prompt: "Hi", tools, toolPolicy: { other: {} } });

chat.agent({ id: "e", run: ({ messages, streamText }) => streamText({ withPrompt, messages, tools }) });

// A durable agent keeps the types of its tools, call options and output.
const loop = new ToolLoopAgent({
  model: "openai/gpt-5",
  tools: { pay: tool({ inputSchema: z.object({ amount: z.number() }), execute: () => "paid" }) },
  callOptionsSchema: z.object({ plan: z.string() }),
  output: Output.object({ schema: z.object({ total: z.number() }) }),
});
const clerk = durable(loop, { toolPolicy: { pay: { approver: ({ input }) => input.amount < 5 } } });
const settled = await clerk.generate({ prompt: "Pay", options: { plan: "pro" }, key: "pay" });
expectTypeOf(settled.output).toEqualTypeOf<{ total: number }>();
expectTypeOf<InferAgentUIMessage<typeof clerk>>().toEqualTypeOf<InferAgentUIMessage<typeof loop>>();
// @ts-expect-error its call options are required
clerk.generate({ prompt: "Pay" });
// @ts-expect-error there is no such tool
clerk.generate({ prompt: "Pay", options: { plan: "pro" }, toolPolicy: { play: {} } });
chat.agent({
  id: "clerk",
  clientDataSchema: z.object({ plan: z.string() }),
  messageMetadata: ({ part, clientData }) => (part.type === "finish" ? { plan: clientData.plan } : undefined),
  run: ({ messages, clientData }) =>
    clientData.plan ? clerk.stream({ messages, options: clientData }) : chat.reply("No."),
});
durable(new ToolLoopAgent({ model: "openai/gpt-5" })).generate({ prompt: "Hi" });
