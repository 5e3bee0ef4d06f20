// Routing: a short call picks the specialist, so that each specialist's prompt stays narrow.
import { Output } from "ai";
import { generateText, task } from "stint";
import { z } from "zod";
import { model } from "./model.ts";

// A route could as well name a model, tools, or a task of its own.
const SPECIALISTS = {
  billing: "You answer questions about payments. Refunds take five days. Never promise one.",
  technical: "You troubleshoot outdoor equipment. Give numbered steps, the safest first.",
  general: "You answer for a small outdoor shop, in two sentences at most.",
};
const ROUTES = Object.keys(SPECIALISTS) as (keyof typeof SPECIALISTS)[];

export const routeQuestion = task({
  id: "route-question",
  description: "Routing: classify a question, and pass it to the right specialist",
  schema: z.object({ question: z.string().min(1).max(5000).default("Why was I charged twice?") }),
  async run({ question }) {
    const { output: route } = await generateText({
      model: model(),
      instructions: "Classify the customer's question. If in doubt, it is general.",
      prompt: question,
      output: Output.choice({ options: ROUTES }),
    });
    const { text } = await generateText({ model: model(), instructions: SPECIALISTS[route], prompt: question });
    return { route, answer: text };
  },
});
