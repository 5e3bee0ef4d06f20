// A scripted support agent's model, with token counts, so that the dashboard has costs to show.
import { env } from "cloudflare:workers";
import { simulateReadableStream } from "ai";

/** Stands for slow work. Only screenshots wait. */
export const busy = (ms) => new Promise((resolve) => setTimeout(resolve, env.SLOW ? ms * (0.6 + Math.random()) : 0));

const POLICY = `You can return anything **unused** within 60 days.

| Reason | Postage | Refund |
| --- | --- | --- |
| Faulty | We pay | In full |
| Changed your mind | You pay | In full |

1. Print the label from [your account](https://shop.example/account).
2. Write the order number, such as \`1042\`, on the box.`;

function reply(prompt) {
  const asked = prompt.findLast(({ role }) => role === "user").content[0].text;
  const result = prompt.at(-1).role === "tool" && prompt.at(-1).content.find(({ type }) => type === "tool-result");
  const orderId = asked.match(/\d{4}/)?.[0];
  const brief = /brief/i.test(prompt[0].content);
  if (asked.startsWith("Say: ")) return { text: asked.slice(5) };
  if (asked.includes("overloaded")) throw new Error("The model is overloaded.");
  if (!orderId) return { text: brief ? "Unused items can go back to us, for a full refund." : POLICY };
  if (!result) return { text: "Let me look that order up.", call: ["lookupOrder", { orderId }] };
  if (result.toolName === "refund") {
    const done = result.output.type === "json";
    return { text: done ? "Done. **$249** is on its way back to your card." : "I have not refunded anything." };
  }
  if (!/refund/i.test(asked)) return { text: `Order ${orderId} was delivered${brief ? " on Monday" : ""}.` };
  const call = ["refund", { orderId, amount: 249, reason: "Arrived with a torn flysheet" }];
  return { text: "That is the Ridge 2 tent, for $249. I can refund it in full once a colleague approves.", call };
}

function ending(prompt, text, call) {
  const [input, output] = [2400 + JSON.stringify(prompt).length, 60 + text.length];
  return {
    finishReason: { unified: call ? "tool-calls" : "stop", raw: undefined },
    usage: {
      inputTokens: { total: input, noCache: input - 1024, cacheRead: 1024, cacheWrite: 0 },
      outputTokens: { total: output, text: output, reasoning: 0 },
    },
  };
}

export const model = (modelId) => ({
  specificationVersion: "v4",
  provider: "acme",
  modelId,
  supportedUrls: {},

  async doGenerate({ prompt }) {
    await busy(700);
    const text = "Thank you for your order. Your tent is packed, and leaves us today.";
    return { content: [{ type: "text", text }], warnings: [], ...ending(prompt, text) };
  },

  async doStream({ prompt }) {
    await busy(400);
    const { text, call } = reply(prompt);
    const chunks = [
      { type: "text-start", id: "0" },
      { type: "text-delta", id: "0", delta: text },
      { type: "text-end", id: "0" },
      call && { type: "tool-call", toolCallId: crypto.randomUUID(), toolName: call[0], input: JSON.stringify(call[1]) },
      { type: "finish", ...ending(prompt, text, call) },
    ];
    return { stream: simulateReadableStream({ chunks: chunks.filter(Boolean) }) };
  },
});
