// Orchestrator and workers: a model decides how to split the work, and each part is a run with its own retries.
import { Output } from "ai";
import { generateText, NonRetryableError, task } from "stint";
import { z } from "zod";
import { model } from "./model.ts";

const MAX_SECTIONS = 6;
const topic = z.string().min(1).max(500).default("Camping in winter");

export const writeSection = task({
  id: "write-section",
  description: "A worker for write-report: write one section",
  schema: z.object({ topic, heading: z.string().default("Staying warm") }),
  concurrency: { total: 10 }, // over all reports at once
  async run(payload) {
    const instructions = "Write one paragraph under this heading, for a report on this topic.";
    const { text } = await generateText({ model: model(), instructions, prompt: JSON.stringify(payload) });
    return `## ${payload.heading}\n\n${text}`;
  },
});

export const writeReport = task({
  id: "write-report",
  description: "Orchestrator and workers: plan a report, write its sections in parallel, and sum them up",
  schema: z.object({ topic }),
  async run({ topic }) {
    const { output: plan } = await generateText({
      model: model(),
      instructions: `Plan a report on the topic, as two to ${MAX_SECTIONS} headings.`,
      prompt: topic,
      output: Output.array({ element: z.string() }),
    });
    const headings = plan.slice(0, MAX_SECTIONS);
    if (headings.length === 0) throw new NonRetryableError("The model planned no sections.");

    // This run sleeps until the last worker has ended. One that fails does not sink the others.
    const { runs } = await writeSection.batchTriggerAndWait(
      headings.map((heading) => ({ payload: { topic, heading } })),
    );
    const body = runs.flatMap((run) => (run.ok ? run.output : [])).join("\n\n");
    if (!body) throw new NonRetryableError("No section could be written. Each worker's run has its error.");

    const { text: summary } = await generateText({
      model: model(),
      instructions: "Sum up the report in two sentences.",
      prompt: body,
    });
    return { report: `${summary}\n\n${body}`, missing: headings.filter((_, index) => !runs[index]?.ok) };
  },
});
