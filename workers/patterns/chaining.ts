// Prompt chaining: each call works on the one before, with a check in plain code between them.
// Each is a step, so a failure in the second never pays for the first again.
import { generateText, NonRetryableError, task } from "stint";
import { z } from "zod";
import { model } from "./model.ts";

export const translate = task({
  id: "translate",
  description: "Prompt chaining: translate a text, check it, then refine it",
  schema: z.object({
    text: z.string().min(1).max(20_000).default("Hello {name}, your tent is on its way."),
    language: z.string().min(1).max(50).default("French"),
  }),
  async run({ text, language }) {
    const lostFrom = (translation: string) =>
      (text.match(/\{\w+\}/g) ?? []).filter((slot) => !translation.includes(slot));

    const { text: draft } = await generateText({
      model: model(),
      instructions: `Translate the text into ${language}. Keep each {placeholder} as it is. Give only the translation.`,
      prompt: text,
    });
    const lost = lostFrom(draft);
    if (lost.length > 0) throw new NonRetryableError(`The translation lost ${lost.join(", ")}.`);

    const { text: refined } = await generateText({
      model: model(),
      instructions: `Refine this draft until it reads as native ${language}. Keep each {placeholder}. Give only the result.`,
      prompt: JSON.stringify({ original: text, draft }),
    });
    return { draft, translation: lostFrom(refined).length === 0 ? refined : draft };
  },
});
