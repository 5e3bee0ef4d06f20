import { isStepCount } from "ai";
import { chat, createApp, NonRetryableError, step, task, wait } from "stint";
import { mcp } from "stint/mcp";
import { z } from "zod";
import { agents, toolsFor } from "../worker/agents.ts";
import { act, model } from "../worker/outside.ts";

export * from "stint/objects";

const clerk = chat.agent({
  id: "clerk",
  run: ({ messages, streamText, chatId }) =>
    streamText({
      model: model(chatId),
      messages,
      stopWhen: isStepCount(5),
      tools: { refund: toolsFor(chatId).refund },
      toolApproval: { refund: "user-approval" },
    }),
});

const desk = chat.agent({
  id: "desk",
  steering: true,
  description: "Passes refunds to a clerk",
  clientDataSchema: z.object({ plan: z.string() }),
  run: ({ messages, streamText, chatId, clientData }) =>
    streamText({
      model: model(chatId),
      instructions: `The plan is ${clientData.plan}.`,
      messages,
      stopWhen: isStepCount(5),
      tools: { clerk: clerk.asTool() },
    }),
});

const greet = task({
  id: "greet",
  description: "Greets someone",
  schema: z.object({ name: z.string(), scope: z.string().optional() }),
  async run({ name, scope }) {
    if (scope) await act(scope, "greet");
    return step("compose", () => `Hello, ${name}`);
  },
});

const publish = task({
  id: "publish",
  run: async (input) => (await wait.forApproval({ name: "publish", input })).status,
});
const fail = task({ id: "fail", run: (message) => Promise.reject(new NonRetryableError(message)) });
const long = task({
  id: "long",
  schema: z.object({ steps: z.number().describe("How many. ".repeat(300)) }),
  async run({ steps }) {
    await Promise.all(Array.from({ length: steps }, (_, index) => step(`step ${index}`, () => "x".repeat(500))));
    return "🙂".repeat(15_000).padStart(30_001, "!");
  },
});

export default createApp({
  agents: [agents[0], desk],
  subagents: [clerk],
  tasks: [greet, publish, fail, long],
  basePath: "/stint",
  allowedOrigins: ["https://listed.example"],
  authenticate: (request) =>
    request.headers.get("cookie") === "login=yes" ? { subject: "staff", role: "viewer" } : null,
  plugins: [mcp({ selfApproval: true }), { name: "default-mcp", mount: { ...mcp().mount, path: "/default-mcp" } }],
});
