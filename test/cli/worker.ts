// The app that the command is pointed at. It is mounted under a basePath, which the command has to find in this file.
import { isStepCount, tool } from "ai";
import {
  chat,
  createApp,
  evals,
  logger,
  metadata,
  NonRetryableError,
  prompts,
  schedules,
  scorers,
  streams,
  task,
  wait,
} from "stint";
import { z } from "zod";
import { act, effect, model } from "../worker/outside.ts";

const echo = task({ id: "echo", description: "Gives its payload back", run: (payload) => payload });
const shout = task({ id: "shout", run: (text) => text.toUpperCase() });
const nightly = schedules.task({ id: "nightly", run: () => "swept" });

const ship = task({
  id: "ship",
  schema: z.object({ scope: z.string(), ask: z.boolean().optional() }),
  retry: { maxAttempts: 1 },
  async run({ scope, ask }) {
    metadata.set("stage", "packing");
    logger.info("Packing", { scope });
    await act(scope, "pack");
    await streams.append("notes", "Packed.");
    const label = await shout.triggerAndWait("fragile").unwrap();
    return ask ? wait.forApproval({ name: "customs", input: { label } }) : { label };
  },
});

/** Puts its payload wherever text can go. */
const parrot = task({
  id: "parrot",
  async run(text) {
    metadata.set("said", text);
    logger.warn(text);
    await streams.append("out", text);
    throw new NonRetryableError(text);
  },
});

const refunding = (id, tools = {}) =>
  chat.agent({
    id,
    description: "Refunds orders",
    run: ({ chatId, messages, streamText }) =>
      streamText({
        model: model(id === "support" ? chatId : `${chatId}/${id}`),
        messages,
        stopWhen: isStepCount(10),
        tools: {
          refund: tool({ inputSchema: z.looseObject({}), execute: (input) => effect(chatId, "refund", { input }) }),
          locate: tool({ inputSchema: z.object({}) }),
          ...tools,
        },
        toolApproval: { refund: "user-approval" },
      }),
  });
const clerk = refunding("clerk");

const dataset = [
  { id: "right", input: "a", expected: "A" },
  { id: "wrong", input: "b", expected: "C" },
];

export * from "stint/objects";
export default createApp({
  basePath: "/stint",
  agents: [refunding("support", { clerk: clerk.asTool() })],
  subagents: [clerk],
  tasks: [echo, shout, ship, parrot, nightly],
  prompts: [prompts.define({ id: "greeting", content: "Hi {{name}}" })],
  evals: [evals.define({ id: "shouting", target: shout, dataset, scorers: [scorers.exactMatch()] })],
});
