// An app with budgets, for the tests on workerd. Input is free, and 1,000 tokens of output cost a dollar.
import { env } from "cloudflare:workers";
import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { wrapLanguageModel } from "ai";
import { chat, createApp, generateText, task } from "stint";
import { budgets } from "stint/budgets";

export * from "stint/objects";

const provider = createOpenAICompatible({ name: "scripted", baseURL: Reflect.get(env, "WORLD") });
/** The provider keeps a script and a log for each tenant. All have the price of "m". */
const modelFor = ({ tenant }) => wrapLanguageModel({ model: provider(tenant), modelId: "m", middleware: {} });
const maxOutputTokens = 1000;

const support = chat.agent({
  id: "support",
  run: ({ messages, streamText, auth }) => streamText({ model: modelFor(auth), messages, maxOutputTokens }),
});

const ask = task({
  id: "ask",
  run: async (_, { ctx }) => (await generateText({ model: modelFor(ctx.auth), prompt: "Hi", maxOutputTokens })).text,
});

export default createApp({
  agents: [support],
  tasks: [ask],
  prices: { m: { input: 0, output: 1000 } },
  plugins: [budgets({ whenSpent: "wait" })],
});
