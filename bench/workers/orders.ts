// An ordinary run: ten steps and a model call, and then a long wait. `RENAMED` stands for an edit that holds it.
import { env } from "cloudflare:workers";
import { MockLanguageModelV4 } from "ai/test";
import { createApp, generateText, step, task, wait } from "stint";

export * from "stint/objects";

const model = new MockLanguageModelV4({
  doGenerate: async () => ({
    content: [{ type: "text", text: "Thank you for your order." }],
    finishReason: { unified: "stop", raw: "stop" },
    usage: { inputTokens: { total: 10 }, outputTokens: { total: 10 } },
    warnings: [],
  }),
});

const order = task({
  id: "order",
  async run({ number }) {
    for (let line = 0; line < 9; line++) await step("reserve", () => ({ number, line, note: "x".repeat(200) }));
    await generateText({ model, prompt: `Thank the buyer of order ${number}.` });
    await step(env.RENAMED ? "send-payment" : "pay", () => ({ paid: true }));
    await wait.for("7d");
  },
});

export default createApp({ tasks: [order] });
