// Not an AI: a few rules that drive the agent's tools, so that the example runs with no key and no network.
import type { LanguageModelV4, LanguageModelV4Prompt, LanguageModelV4StreamPart } from "@ai-sdk/provider";
import { simulateReadableStream } from "ai";
import { REFUND_LIMIT } from "./companies.ts";

interface Move {
  say: string;
  call?: [toolName: string, input: object];
}

const HELP =
  "I am a scripted stand-in for a model, so I only know a few things. Ask me where order 1043 is, ask for a refund of order 1042 or 1043, ask me to redirect order 1043 to your office, or ask me to research the returns policy.";

function lastUserText(prompt: LanguageModelV4Prompt): string {
  const message = prompt.findLast((candidate) => candidate.role === "user");
  return message?.content.map((part) => (part.type === "text" ? part.text : "")).join(" ") ?? "";
}

function nextMove(prompt: LanguageModelV4Prompt, toolNames: string[]): Move {
  const request = lastUserText(prompt);
  const last = prompt.at(-1);
  const result = last?.role === "tool" ? last.content.find((part) => part.type === "tool-result") : undefined;
  if (!result) {
    const orderId = request.match(/\d{3,}/)?.[0];
    const address = request.match(/redirect.* to (.+)/i)?.[1];
    if (orderId && address) {
      return toolNames.includes("redirect")
        ? { say: "The courier can change the address.", call: ["redirect", { orderId, address }] }
        : { say: "I will ask our delivery agent.", call: ["delivery", { prompt: request }] };
    }
    if (orderId) return { say: "Let me find that order.", call: ["lookupOrder", { orderId }] };
    if (!/research|policy|return|ship|warrant/i.test(request)) return { say: HELP };
    return {
      say: "I will look into that. It takes a few seconds.",
      call: ["research", { topic: request.slice(0, 500) }],
    };
  }

  const { toolName, output } = result;
  if (output.type === "execution-denied" || (output.type === "error-text" && output.value.includes("not approved"))) {
    return { say: `Understood. I have not ${/refund/i.test(toolName) ? "refunded" : "redirected"} anything.` };
  }
  if (output.type === "text") return { say: output.value }; // the sub-agent's answer
  if (output.type !== "json") return { say: `That did not work. ${"value" in output ? output.value : ""}` };

  const { orderId, item, total, status, amount, receipt, summary } = output.value as Record<string, string>;
  if (toolName === "redirect") return { say: `Order ${orderId} is now on its way to the new address.` };
  if (toolName === "research") return { say: `Here is what I found. ${summary}` };
  if (/refund/i.test(toolName)) {
    return {
      say: `Done. $${amount} is on its way back to your card, and should arrive within five days. Your receipt is ${receipt}.`,
    };
  }
  const found = `Order ${orderId}, the ${item?.toLowerCase()} for $${total}, is ${status}.`;
  if (!/refund|money back/i.test(request)) return { say: found };
  if (Number(total) > REFUND_LIMIT)
    return { say: `${found} I have asked a manager to refund it.`, call: ["largeRefund", { orderId, amount: total }] };
  return { say: `${found} I can refund it in full once you confirm.`, call: ["refund", { orderId, amount: total }] };
}

/** A token for every four characters, so that usage and budgets have something to count. */
function usageOf(prompt: LanguageModelV4Prompt, reply: string) {
  const [input, output] = [JSON.stringify(prompt), reply].map(({ length }) => Math.ceil(length / 4));
  return {
    inputTokens: { total: input, noCache: input, cacheRead: undefined, cacheWrite: undefined },
    outputTokens: { total: output, text: output, reasoning: undefined },
  };
}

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
      usage: usageOf(prompt, text),
      warnings: [],
    };
  },

  async doStream({ prompt, tools = [] }) {
    const { say, call } = nextMove(
      prompt,
      tools.map(({ name }) => name),
    );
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
    const usage = usageOf(prompt, say);
    chunks.push({ type: "finish", finishReason: { unified: call ? "tool-calls" : "stop", raw: undefined }, usage });
    return { stream: simulateReadableStream({ chunks, chunkDelayInMs: 60 }) };
  },
};
