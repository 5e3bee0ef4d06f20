// One agent for each way of using a real provider package, against `test/harness/providers`.
import { env } from "cloudflare:workers";
import { createAnthropic } from "@ai-sdk/anthropic";
import { createGoogle } from "@ai-sdk/google";
import { createOpenAI } from "@ai-sdk/openai";
import { isStepCount, tool } from "ai";
import { chat } from "stint";
import { z } from "zod";
import { effect } from "./outside.ts";

const setups = {
  openai: [createOpenAI, "gpt-5-mini", { openai: { reasoningSummary: "auto" } }],
  "openai-stateless": [createOpenAI, "gpt-5-mini", { openai: { reasoningSummary: "auto", store: false } }],
  anthropic: [
    createAnthropic,
    "claude-haiku-4-5",
    { anthropic: { thinking: { type: "enabled", budgetTokens: 1024 } } },
  ],
  google: [createGoogle, "gemini-3.5-flash"],
  "anthropic-preserved": [createAnthropic, "claude-opus-5-5", { anthropic: { thinking: { type: "adaptive" } } }],
};

function toolsFor(scope) {
  const inputSchema = z.object({ order: z.number().optional() });
  const acting = (name, extra) =>
    tool({ inputSchema, execute: (input, { abortSignal }) => effect(scope, name, { input }, abortSignal), ...extra });
  return {
    lookup: acting("lookup"),
    refund: acting("refund", { needsApproval: true }),
    banned: acting("banned"),
    customer: acting("customer", { toModelOutput: ({ output }) => ({ type: "text", value: output.name }) }),
    receipt: tool({ inputSchema, execute: () => ({ at: new Date(0), total: 12n, note: undefined }) }),
  };
}

function connect(id, scope) {
  const [create, model] = setups[id];
  return create({ baseURL: `${env.PROVIDERS}/${scope}`, apiKey: env.PROVIDER_API_KEY })(model);
}

export const providerAgents = Object.entries(setups).map(([id, [, , providerOptions]]) =>
  chat.agent({
    id,
    retry: { minTimeoutInMs: 10 },
    run: ({ messages, streamText, chatId, clientData }) =>
      streamText({
        model: connect(id, chatId),
        fallback: clientData?.fallback && connect(clientData.fallback, `${chatId}-fallback`),
        providerOptions,
        messages,
        stopWhen: isStepCount(10),
        tools: toolsFor(chatId),
        toolApproval: { banned: "denied" },
      }),
  }),
);
