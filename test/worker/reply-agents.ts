// What replies otherwise than by a bare `streamText`.
import * as ai from "ai";
import { chat, durable, generateText, PublicError, step, streams, streamText, task } from "stint";
import { toolsFor } from "./agents.ts";
import { model } from "./outside.ts";

const described = chat.agent({
  id: "described",
  messageMetadata({ part, metadata }) {
    if (part.type === "start")
      return { began: metadata?.began ?? Date.now(), usage: { tokens: metadata?.usage.tokens ?? 0 } };
    if (part.type === "finish-step") return { usage: { tokens: metadata.usage.tokens + part.usage.totalTokens } };
  },
  async run({ messages, chatId, clientData }) {
    if (clientData?.closed) return chat.reply("We open at nine.");
    if (clientData?.blocked) await step("check", () => Promise.reject(new PublicError("Your account is on hold.")));
    const settings = { model: model(chatId), tools: toolsFor(chatId), toolApproval: { refund: "user-approval" } };
    return durable(new ai.ToolLoopAgent(settings)).stream({ messages });
  },
});

const drafter = task({
  id: "drafter",
  async run({ scope, plain }) {
    if (plain) return (await ai.generateText({ model: model(scope), prompt: "Hi", ...plain })).text;
    await streams.pipe("parts", streamText({ model: model(scope), prompt: "Hi" }).stream);
    return (await generateText({ model: model(scope), prompt: "Hi" })).text;
  },
});

export const replies = { agents: [described], tasks: [drafter] };
