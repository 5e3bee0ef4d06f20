import { isStepCount } from "ai";
import { chat } from "stint";
import { model } from "./model.ts";
import { remind } from "./tasks.ts";

export const assistant = chat.agent({
  id: "assistant",
  description: "Answers questions and sets reminders",
  run: ({ messages, streamText }) =>
    streamText({
      model,
      instructions: "You are a brief, friendly assistant who can set reminders.",
      messages,
      stopWhen: isStepCount(10),
      tools: { remind: remind.asTool() },
      toolApproval: { remind: "user-approval" },
    }),
});
