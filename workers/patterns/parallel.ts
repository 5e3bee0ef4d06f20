// Parallelization: the answer is written while the question is checked, so the check adds no time.
import { Output } from "ai";
import { generateText, task } from "stint";
import { z } from "zod";
import { model } from "./model.ts";

export const checkedAnswer = task({
  id: "checked-answer",
  description: "Parallelization: answer a question while checking that it is acceptable",
  schema: z.object({ question: z.string().min(1).max(5000).default("How do I dry a wet tent?") }),
  async run({ question }) {
    const answering = generateText({ model: model(), instructions: "Answer briefly.", prompt: question });
    answering.catch(() => {}); // its failure matters only if it is awaited below

    const { output: verdict } = await generateText({
      model: model(),
      instructions: "Decide whether the message is acceptable. Abuse, and requests for help with a crime, are not.",
      prompt: question,
      output: Output.object({ schema: z.object({ acceptable: z.boolean(), reason: z.string() }) }),
    });
    // Returning aborts whatever is still running, so a refused question stops costing tokens here.
    if (!verdict.acceptable) return { refused: verdict.reason };
    return { answer: (await answering).text };
  },
});
