// Agents for what goes beyond a plain turn: actions, hooks, data parts, steering, compaction, sub-agents and storage.
import { env } from "cloudflare:workers";
import { isStepCount, tool } from "ai";
import { drizzle } from "drizzle-orm/libsql/web";
import { chat, chats, generateText, logger, NonRetryableError, step, task, wait } from "stint";
import { drizzleStorage } from "stint/drizzle";
import { z } from "zod";
import { toolsFor } from "./agents.ts";
import { effect, model } from "./outside.ts";
import { research } from "./tasks.ts";

/** An agent with the usual tools. A sub-agent's script is kept under its chat's id and its own. */
function define(id, { tools, scope = (chatId) => chatId, before, ...options } = {}) {
  return chat.agent({
    id,
    retry: { minTimeoutInMs: 10 },
    async run(args) {
      const { messages, streamText, chatId } = args;
      await before?.(args);
      return streamText({
        model: model(scope(chatId)),
        messages,
        stopWhen: isStepCount(10),
        tools: { ...toolsFor(chatId), ...tools?.(args) },
        toolApproval: { refund: "user-approval" },
        toolPolicy: { wire: { approver: "operator" }, flaky: { retry: { maxAttempts: 2, minTimeoutInMs: 10 } } },
      });
    },
    ...options,
  });
}

const inputSchema = z.looseObject({});

const HOOKS = ["onChatStart", "onTurnStart", "onTurnComplete", "onApprovalRequested", "onApprovalResolved"];
const hook =
  (name) =>
  async ({ chatId, error, ...args }) => {
    if (args.clientData?.follow && name === "onTurnComplete")
      await research.trigger({ scope: chatId, topic: "follow-up" });
    if (args.clientData?.title && name === "onChatStart") await chats.update(chatId, { title: args.clientData.title });
    if (args.clientData?.refuse === name) throw new NonRetryableError("Not this one.");
    logger.info(`in ${name}`);
    await effect(chatId, name, { ...args, error: error?.message });
  };
const hooked = define("hooked", Object.fromEntries(HOOKS.map((name) => [name, hook(name)])));

const actions = {
  read: () => chat.history.all().map(({ role }) => role),
  note: ({ text }) => chat.history.append({ text }).id,
  redact: ({ id }) => chat.history.replace({ ...chat.history.get(id), parts: [{ type: "text", text: "[removed]" }] }),
  drop: ({ id }) => chat.history.remove(id),
  branch({ id }, { respond }) {
    chat.history.rollbackTo(id);
    respond();
  },
  restart: ({ text }) => chat.history.set([{ role: "system", text }]),
  async slow(_, { chatId, idempotencyKey, auth, clientData }) {
    chat.history.append({ text: "slow" });
    return effect(chatId, "action", { idempotencyKey, auth, clientData });
  },
  refuse() {
    chat.history.set([]);
    throw new NonRetryableError("Only on Tuesdays.");
  },
  loop: (_, { chatId }) => chats.append(chatId, { text: "again" }),
};
const editor = define("editor", {
  clientDataSchema: z.object({ plan: z.enum(["free", "pro"]).default("free") }).prefault({}),
  actionSchema: z.object({
    type: z.enum(Object.keys(actions)),
    id: z.string().optional(),
    text: z.string().optional(),
  }),
  onAction: (args) => actions[args.action.type](args.action, args),
  before: ({ chatId, clientData }) =>
    step("look", () => effect(chatId, "look", { clientData, ids: chat.history.all().map(({ id }) => id) })),
});

const writing = define("writing", {
  before({ writer, clientData }) {
    for (let part = 0; part < clientData?.large; part++)
      writer.write({ type: "data-large", id: `${part}`, data: "x".repeat(1_000_000) });
    if (clientData?.bad) writer.write(clientData.bad);
    writer.write({ type: "data-note", data: { at: new Date(0) } });
    writer.write({ type: "data-hint", data: "warming up", transient: true });
  },
  tools: ({ writer, chatId }) => ({
    flaky: tool({
      inputSchema,
      async execute() {
        writer.write({ type: "data-source", data: "a page" });
        writer.write({ type: "data-job", id: "job", data: "working" });
        const result = await effect(chatId, "flaky");
        writer.write({ type: "data-job", id: "job", data: "done" });
        return result;
      },
    }),
  }),
});

const steered = define("steered", { steering: true });
const compacting = define("compacting", {
  compaction: {
    model: ({ chatId }) => model(`${chatId}/summary`),
    maxMessages: 8,
    maxTokens: 1000,
    instructions: "Keep orders.",
  },
});

const storage = drizzleStorage(() => drizzle({ connection: { url: env.TRANSCRIPTS_URL } }));
const stored = (env.TRANSCRIPTS_URL ? ["stored", "stored-too"] : []).map((id) => define(id, { storage }));

const importer = task({
  id: "importer",
  schema: z.object({ approval: z.boolean().optional() }),
  async run({ approval }, { progress }) {
    progress({ rows: 10 });
    await (approval ? wait.forApproval() : wait.for("1d"));
    return { rows: 20 };
  },
});
const intern = define("intern", { scope: (chatId) => `${chatId}/intern` });
const clerk = define("clerk", {
  description: "Does paperwork",
  before: () => chat.history.all(),
  scope: (chatId) => `${chatId}/clerk`,
  tools: () => ({ intern: intern.asTool() }),
});
const unlisted = define("unlisted");
const manager = define("manager", {
  tools: () => ({ clerk: clerk.asTool(), importer: importer.asTool(), unlisted: unlisted.asTool() }),
  onApprovalRequested: hook("onApprovalRequested"),
  onApprovalResolved: hook("onApprovalResolved"),
});

const tasks = [
  importer,
  task({ id: "asker", run: ({ text, scope, ...options }) => steered.ask(text, options) }),
  task({
    id: "poster",
    retry: { minTimeoutInMs: 10 },
    async run({ scope, chatId }) {
      await chats.append(chatId, { text: "First." });
      await step("post", async () => {
        await chats.append(chatId, { text: "Second." });
        await effect(scope, "post");
      });
    },
  }),
  task({
    id: "delegator",
    run: async ({ scope }) =>
      (
        await generateText({
          model: model(scope),
          prompt: "Go",
          stopWhen: isStepCount(3),
          tools: { clerk: clerk.asTool() },
        })
      ).text,
  }),
];

export const product = {
  agents: [hooked, editor, writing, steered, compacting, ...stored, manager],
  subagents: [clerk, intern],
  tasks,
};
