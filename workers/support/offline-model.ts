// Not an AI: a few rules that drive the agent's tools, so that the example runs with no key and no network.
import type { LanguageModelV4, LanguageModelV4Prompt, LanguageModelV4StreamPart } from "@ai-sdk/provider";
import { simulateReadableStream } from "ai";

interface Move {
  say: string;
  call?: [toolName: string, input: object];
}

const HELP =
  "I am a scripted stand-in for a model, so I only know a few things. Ask me where order 1043 is, ask for a refund of order 1042, or ask me to research the returns policy.";

function lastUserText(prompt: LanguageModelV4Prompt): string {
  const message = prompt.findLast((candidate) => candidate.role === "user");
  return message?.content.map((part) => (part.type === "text" ? part.text : "")).join(" ") ?? "";
}

function nextMove(prompt: LanguageModelV4Prompt): Move {
  const request = lastUserText(prompt);
  const last = prompt.at(-1);
  const result = last?.role === "tool" ? last.content.find((part) => part.type === "tool-result") : undefined;
  if (!result) {
    const orderId = request.match(/\d{3,}/)?.[0];
    if (orderId) return { say: "Let me find that order.", call: ["lookupOrder", { orderId }] };
    if (!/research|policy|return|ship|warrant/i.test(request)) return { say: HELP };
    return {
      say: "I will look into that. It takes a few seconds.",
      call: ["research", { topic: request.slice(0, 500) }],
    };
  }

  const { toolName, output } = result;
  if (output.type === "error-text" && output.value.includes("not approved")) {
    return { say: "Understood. I have not refunded anything." };
  }
  if (output.type !== "json") return { say: `That did not work. ${"value" in output ? output.value : ""}` };

  const { orderId, item, total, status, amount, receipt, summary } = output.value as Record<string, string>;
  if (toolName === "research") return { say: `Here is what I found. ${summary}` };
  if (toolName === "refund") {
    return {
      say: `Done. $${amount} is on its way back to your card, and should arrive within five days. Your receipt is ${receipt}.`,
    };
  }
  const found = `Order ${orderId}, the ${item?.toLowerCase()} for $${total}, is ${status}.`;
  if (!/refund|money back/i.test(request)) return { say: found };
  return { say: `${found} I can refund it in full once you confirm.`, call: ["refund", { orderId, amount: total }] };
}

const usage = {
  inputTokens: { total: undefined, noCache: undefined, cacheRead: undefined, cacheWrite: undefined },
  outputTokens: { total: undefined, text: undefined, reasoning: undefined },
};

export const offlineModel: LanguageModelV4 = {
  specificationVersion: "v4",
  provider: "offline",
  modelId: "scripted",
  supportedUrls: {},

  /** The research task's summary: the articles themselves. */
  async doGenerate({ prompt }) {
    const { articles }: { articles: { text: string }[] } = JSON.parse(lastUserText(prompt));
    const text = articles.map((article) => article.text).join(" ") || "The help centre has nothing on that.";
    return {
      content: [{ type: "text", text }],
      finishReason: { unified: "stop", raw: undefined },
      usage,
      warnings: [],
    };
  },

  async doStream({ prompt }) {
    const { say, call } = nextMove(prompt);
    const chunks: LanguageModelV4StreamPart[] = [
      { type: "text-start", id: "0" },
      ...say.split(/(?<= )/).map((delta) => ({ type: "text-delta" as const, id: "0", delta })),
      { type: "text-end", id: "0" },
    ];
    if (call) {
      chunks.push({
        type: "tool-call",
        toolCallId: crypto.randomUUID(),
        toolName: call[0],
        input: JSON.stringify(call[1]),
      });
    }
    chunks.push({ type: "finish", finishReason: { unified: call ? "tool-calls" : "stop", raw: undefined }, usage });
    return { stream: simulateReadableStream({ chunks, chunkDelayInMs: 60 }) };
  },
};
