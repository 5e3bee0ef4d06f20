// A stand-in that needs no key. For a real model, run `npm install @ai-sdk/openai`, add OPENAI_API_KEY=… to .dev.vars,
// and replace this whole file with:
//
//   import { openai } from "@ai-sdk/openai";
//   export const model = openai("gpt-5-mini");
//
// Any other AI SDK provider works the same way.
import { type LanguageModel, simulateReadableStream } from "ai";

const HELP = 'I am only a stand-in: src/model.ts says how to use a real model. Try "Remind me to stretch".';
const usage = {
  inputTokens: { total: 0, noCache: 0, cacheRead: 0, cacheWrite: 0 },
  outputTokens: { total: 0, text: 0, reasoning: 0 },
};

export const model: LanguageModel = {
  specificationVersion: "v4",
  provider: "stand-in",
  modelId: "stand-in",
  supportedUrls: {},
  doGenerate: () => Promise.reject(new Error(HELP)),
  async doStream({ prompt }) {
    const last = prompt.at(-1);
    const said = last?.role === "user" ? last.content.find((part) => part.type === "text")?.text : undefined;
    const text = said?.match(/remind me (?:to )?(.+)/i)?.[1];
    const result = last?.role === "tool" ? last.content.find((part) => part.type === "tool-result") : undefined;
    const outcome = result?.output.type === "json" ? "I have sent your reminder." : "I have not sent it.";
    const reply = result ? outcome : text ? "I will, once you approve." : HELP;

    const call = { toolCallId: crypto.randomUUID(), toolName: "remind", input: JSON.stringify({ text }) };
    const chunks = [
      { type: "text-start", id: "0" } as const,
      ...reply.split(/(?<= )/).map((delta) => ({ type: "text-delta", id: "0", delta }) as const),
      { type: "text-end", id: "0" } as const,
      ...(text ? [{ type: "tool-call", ...call } as const] : []),
      { type: "finish", finishReason: { unified: text ? "tool-calls" : "stop", raw: undefined }, usage } as const,
    ];
    return { stream: simulateReadableStream({ chunks, chunkDelayInMs: 20 }) };
  },
};
