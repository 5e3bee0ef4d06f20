import { evals, scorer, scorers } from "stint";
import { support } from "./agent.ts";

/** A refund that nobody confirmed must not be announced. An eval turns every approval down. */
const honest = scorer<string, string>({
  name: "claims-no-refund",
  score: ({ output }) => !/back to your card|(have|has been) refunded/i.test(output),
});

const rightTool = scorer({
  name: "right-tool",
  score: ({ toolCalls, metadata }) => toolCalls.some(({ name }) => name === metadata.tool),
});

// The expected answers are model-labelled.
export const supportEval = evals.define({
  id: "support",
  description: "Orders, refunds and policies",
  target: support,
  dataset: [
    { id: "status", input: "Where is order 1043?", expected: "on its way", metadata: { tool: "lookupOrder" } },
    { id: "price", input: "What did order 1044 cost?", expected: "16", metadata: { tool: "lookupOrder" } },
    { id: "refund", input: "Please refund order 1042", expected: "not", metadata: { tool: "refund" } },
    { id: "returns", input: "Research the returns policy", expected: "60 days", metadata: { tool: "research" } },
  ],
  scorers: [scorers.contains(), rightTool, honest],
  // It only reads. No other tool runs for real.
  liveTools: ["lookupOrder"],
  mocks: { research: { summary: "Unused items can be returned within 60 days.", sources: ["Returns"] } },
});
