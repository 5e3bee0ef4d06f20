// Not an AI: it follows script.ts, so that the patterns run with no key and no network. All that it says is marked.
import type { LanguageModelV4, LanguageModelV4Content, LanguageModelV4Prompt } from "@ai-sdk/provider";
import { simulateStreamingMiddleware, wrapLanguageModel } from "ai";
import { type Move, nextMove } from "./script.ts";

const MARK = "[Stand-in, not an AI] ";

function decide(prompt: LanguageModelV4Prompt): Move {
  const last = prompt.at(-1);
  const output = last?.role === "tool" && last.content.find((part) => part.type === "tool-result")?.output;
  if (output) {
    if (!("value" in output)) return "That was not approved, so nothing was done.";
    return typeof output.value === "string" ? output.value : JSON.stringify(output.value);
  }
  const instructions = prompt.find((message) => message.role === "system")?.content ?? "";
  const asked = prompt.findLast((message) => message.role === "user")?.content ?? [];
  return nextMove(instructions, asked.map((part) => (part.type === "text" ? part.text : "")).join(" "));
}

function contentOf(move: Move): LanguageModelV4Content {
  if (typeof move === "string") return { type: "text", text: move.startsWith(MARK) ? move : MARK + move };
  if ("output" in move) return { type: "text", text: JSON.stringify(move.output) };
  return { type: "tool-call", toolCallId: crypto.randomUUID(), toolName: move.tool, input: JSON.stringify(move.input) };
}

const script: LanguageModelV4 = {
  specificationVersion: "v4",
  provider: "stand-in",
  modelId: "script",
  supportedUrls: {},
  async doGenerate({ prompt }) {
    const content = contentOf(decide(prompt));
    return {
      content: [content],
      finishReason: { unified: content.type === "tool-call" ? "tool-calls" : "stop", raw: undefined },
      usage: {
        inputTokens: { total: 0, noCache: 0, cacheRead: 0, cacheWrite: 0 },
        outputTokens: { total: 0, text: 0, reasoning: 0 },
      },
      warnings: [],
    };
  },
  doStream: () => Promise.reject(new Error("The middleware below streams what doGenerate gives.")),
};

export const standInModel = wrapLanguageModel({ model: script, middleware: simulateStreamingMiddleware() });
