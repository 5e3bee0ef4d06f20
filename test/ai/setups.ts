import * as sdk from "ai";
import * as stint from "stint";
import { mockChatAgent, mockTask } from "stint/test";
import { z } from "zod";

export const calling = (...names) => ({ toolCalls: names.map((name) => ({ name, input: {} })) });
export const tool = (execute, more) => sdk.tool({ inputSchema: z.object({}), execute, ...more });
export const LOOP = { prompt: "Go", stopWhen: sdk.isStepCount(10) };

/** Runs a function as a task, to its end. */
export async function inTask(run, options) {
  return (await mockTask(stint.task({ id: "job", run }), options).trigger()).result();
}

/** A chat whose agent calls `streamText` with whatever `settings()` gives at the time. */
export function chatWith(settings, options) {
  const run = ({ messages, streamText }) => streamText({ messages, stopWhen: LOOP.stopWhen, ...settings() });
  return mockChatAgent(stint.chat.agent({ id: "agent", run }), options);
}

/** A model that streams these lists of parts, one for each call. A function among them is awaited. */
export function streaming(...replies) {
  const calls = [];
  const usage = { inputTokens: { total: 1 }, outputTokens: { total: 1 } };
  async function* play(parts) {
    for (const part of parts) typeof part === "function" ? await part() : yield part;
    yield { type: "finish", finishReason: { unified: "stop" }, usage };
  }
  const doStream = async (call) => ({ stream: ReadableStream.from(play(replies[calls.push(call) - 1])) });
  return { specificationVersion: "v4", provider: "test", modelId: "parts", supportedUrls: {}, calls, doStream };
}

export const said = (text, type = "text") => [
  { type: `${type}-start`, id: text },
  { type: `${type}-delta`, id: text, delta: text },
  { type: `${type}-end`, id: text },
];
