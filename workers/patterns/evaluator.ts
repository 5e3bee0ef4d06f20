// Evaluator and optimizer: one call writes and another judges, until the work passes or the rounds are spent.
// The loop's variables need no saving: after a crash, a replay fills them in again from the journal.
import { Output } from "ai";
import { generateText, metadata, task } from "stint";
import { z } from "zod";
import { model } from "./model.ts";

const PASS_MARK = 8;
const review = z.object({ score: z.number().describe("From 0 to 10"), feedback: z.string() });

export const writeTagline = task({
  id: "write-tagline",
  description: "Evaluator and optimizer: rewrite a tagline until a judge passes it",
  schema: z.object({
    product: z.string().min(1).max(2000).default("A lantern that lasts a week on one charge"),
    maxRounds: z.number().int().min(1).max(10).default(4),
  }),
  async run({ product, maxRounds }) {
    const attempts: ({ tagline: string } & z.infer<typeof review>)[] = [];
    while (attempts.length < maxRounds) {
      metadata.set("round", attempts.length + 1);
      const { text: tagline } = await generateText({
        model: model(),
        instructions: "Write one tagline for the product. Act on the feedback on any earlier attempts.",
        prompt: JSON.stringify({ product, attempts }),
      });
      const { output } = await generateText({
        model: model(),
        instructions: "Judge the tagline. A good one is short, concrete and true. Say what would improve it.",
        prompt: JSON.stringify({ product, tagline }),
        output: Output.object({ schema: review }),
      });
      attempts.push({ tagline, ...output });
      if (output.score >= PASS_MARK) break;
    }
    // The last is not always the best.
    const best = attempts.reduce((a, b) => (b.score > a.score ? b : a));
    return { tagline: best.tagline, passed: best.score >= PASS_MARK, attempts };
  },
});
