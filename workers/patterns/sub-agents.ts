// Sub-agents: each has its own instructions, tools and context, and the planner sees only what it concludes.
// The booker's approval surfaces in the planner's chat, however long the person takes to answer.
import { isStepCount, tool } from "ai";
import { chat } from "stint";
import { z } from "zod";
import { model } from "./model.ts";

const CAMPSITES = [
  { name: "Pine Lake", near: "a lake", dollarsANight: 18 },
  { name: "High Ridge", near: "the mountains", dollarsANight: 12 },
];

const listCampsites = tool({ description: "List the campsites", inputSchema: z.object({}), execute: () => CAMPSITES });

const bookPitch = tool({
  description: "Book a pitch. The traveller is asked to confirm first.",
  inputSchema: z.object({ campsite: z.enum(CAMPSITES.map(({ name }) => name)), nights: z.number().int().min(1) }),
  // Nothing is booked in this example. A real one would pass `idempotencyKey` on to the booking service.
  execute: (booking, { idempotencyKey }) => ({ ...booking, reference: idempotencyKey?.slice(-6).toUpperCase() }),
});

export const scout = chat.agent({
  id: "scout",
  description: "Find a campsite that suits a traveller",
  run: ({ messages, streamText }) =>
    streamText({
      model: model(),
      instructions: "Recommend one campsite, with its price.",
      messages,
      stopWhen: isStepCount(4),
      tools: { listCampsites },
    }),
});

export const booker = chat.agent({
  id: "booker",
  description: "Book a campsite. Say which, and for how many nights.",
  run: ({ messages, streamText }) =>
    streamText({
      model: model(),
      instructions: "Make the booking, and give its reference.",
      messages,
      stopWhen: isStepCount(4),
      tools: { bookPitch },
      toolApproval: { bookPitch: "user-approval" },
    }),
});

export const tripPlanner = chat.agent({
  id: "trip-planner",
  description: 'Sub-agents. Try "Find me a campsite", then "Book Pine Lake for 2 nights"',
  run: ({ messages, streamText }) =>
    streamText({
      model: model(),
      instructions: "You plan camping trips. Your helpers cannot see this chat, so tell them all that they need.",
      messages,
      stopWhen: isStepCount(8),
      tools: { scout: scout.asTool(), booker: booker.asTool() },
    }),
});
