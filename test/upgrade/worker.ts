// One app, bundled first with a released Stint and then with today's. So it may use only what every release has.
import { env, exports } from "cloudflare:workers";
import { createAnthropic } from "@ai-sdk/anthropic";
import { createOpenAI } from "@ai-sdk/openai";
import { isStepCount, tool } from "ai";
import { drizzle } from "drizzle-orm/libsql/web";
import * as stint from "stint";
import { drizzleStorage } from "stint/drizzle";
import * as objects from "stint/objects";
import { z } from "zod";
import { clock } from "../../src/platform/clock.ts";
import { act, effect, model } from "../worker/outside.ts";

const { chat, generateText, logger, step, streamText, task, wait } = stint;

const ringing = (Base) =>
  class extends Base {
    ring() {
      return this.alarm();
    }
  };
export const StintChat = ringing(objects.StintChat);
export const StintRun = ringing(objects.StintRun);
export const { StintGate, StintScheduler, StintSettings, StintTraces } = objects;

clock.skew = env.SKEW ?? 0;
const retry = { minTimeoutInMs: 10 };
const inputSchema = z.looseObject({});

const real = {
  openai: (scope) => ({
    model: createOpenAI({ baseURL: `${env.PROVIDERS}/${scope}`, apiKey: env.PROVIDER_API_KEY })("gpt-5-mini"),
    providerOptions: { openai: { reasoningSummary: "auto" } },
  }),
  anthropic: (scope) => ({
    model: createAnthropic({ baseURL: `${env.PROVIDERS}/${scope}`, apiKey: env.PROVIDER_API_KEY })("claude-opus-5-5"),
    providerOptions: { anthropic: { thinking: { type: "adaptive" } } },
  }),
};

/** The options of a model call with tools: through a stand-in from `Providers`, or else to the world's model. */
function modelCall(scope, provider) {
  const acting = (name, extra) =>
    tool({ inputSchema, execute: (_, { idempotencyKey }) => effect(scope, name, { idempotencyKey }), ...extra });
  return {
    ...(real[provider]?.(scope) ?? { model: model(scope) }),
    stopWhen: isStepCount(20),
    tools: {
      lookup: acting("lookup"),
      slow: acting("slow"),
      refund: acting("refund", { needsApproval: true }),
      work: work.asTool(),
      clerk: clerk.asTool(),
    },
  };
}

const greeting = stint.prompts.define({ id: "greeting", content: "Hi {{name}}" });

const THROWN = {
  plain: () => Object.assign(new RangeError("Too many.", { cause: new TypeError("No count.") }), { limit: 3 }),
  zod: () => z.object({ total: z.number() }).parse({ total: "lots" }),
  aggregate: () => new AggregateError([new Error("First.")], "All failed."),
  abort: () => new DOMException("Too slow.", "TimeoutError"),
};

const describeError = (error) =>
  error && {
    ...Object.fromEntries(Object.entries(error)),
    name: error.name,
    message: error.message,
    cause: describeError(error.cause),
  };

/** Does a list of actions, so that each case can say what its run does. */
async function perform({ scope, actions }) {
  const verbs = {
    step: (name, options) => act(scope, name, options),
    rich: () => step("rich", () => ({ at: new Date(0), big: 2n ** 64n, map: new Map([[1, new Uint8Array([1])]]) })),
    throw: (kind) => step(kind, () => effect(scope, kind).then(() => Promise.reject(THROWN[kind]())), { retry }),
    catch: (action) => one(action).catch(describeError),
    all: (list) => Promise.all(list.map(one)),
    race: (list) => Promise.race(list.map(one)),
    wait: (duration) => wait.for(duration),
    token: (id) => wait.forToken(id),
    createToken: () => wait.createToken(),
    approval: (input) => wait.forApproval({ name: "pay", input, approver: ({ auth }) => auth.subject === "boss" }),
    subtask: (actions) => work.triggerAndWait({ scope, actions }).unwrap(),
    batch: async (list) =>
      (await work.batchTriggerAndWait(list.map((actions) => ({ payload: { scope, actions } })))).runs,
    log: (message) => logger.info(message),
    metadata: (name) => stint.metadata.increment(name, 1),
    prompt: async () => (await greeting.resolve({ name: "Al" })).text,
    /** Code that the deploy of today's Stint also edits. */
    edited: (before, after) => one(env.UPGRADED ? after : before),
    async linked() {
      const file = { type: "file", mediaType: "image/png", data: new URL("https://files.test/a.png") };
      const download = (requests) =>
        Promise.all(requests.map(() => ({ data: new Uint8Array([1]), mediaType: "image/png" })));
      const messages = [{ role: "user", content: [file] }];
      return (await generateText({ ...modelCall(scope), messages, experimental_download: download })).text;
    },
    async model(call, provider) {
      const result = await { generateText, streamText }[call]({ ...modelCall(scope, provider), prompt: "Go" });
      return (await result.steps).map(({ reasoningText, text, toolResults }) => [
        reasoningText,
        text,
        toolResults[0]?.output,
      ]);
    },
  };
  const one = async ([verb, ...args]) => verbs[verb](...args);
  const results = [];
  for (const action of actions) results.push(await one(action));
  return results;
}

const work = task({ id: "work", schema: inputSchema, retry, run: perform });
const scheduled = (id, cron) =>
  stint.schedules.task({ id, cron, run: (payload) => step("fire", () => effect("schedules", id, { payload })) });
const tasks = [
  work,
  task({ id: "in-object", runOn: "object", retry, run: perform }),
  task({ id: "limited", concurrency: { total: 1 }, run: perform }),
  scheduled("declared", "0 * * * *"),
  scheduled("created"),
];

/** `clientData` may hold `instructions`. */
const agent = (id, { scope = (chatId) => chatId, ...options } = {}) =>
  chat.agent({
    id,
    retry,
    run: ({ messages, streamText, chatId, clientData }) =>
      streamText({ ...modelCall(scope(chatId), id), instructions: clientData?.instructions, messages }),
    ...options,
  });
const clerk = agent("clerk", { scope: (chatId) => `${chatId}/clerk` });

const app = stint.createApp({
  agents: [
    ...["support", ...Object.keys(real)].map((id) => agent(id)),
    agent("compacting", { compaction: { model: ({ chatId }) => model(`${chatId}/summary`), maxMessages: 8 } }),
    agent("archived", { storage: drizzleStorage(() => drizzle({ connection: { url: env.LIBSQL_URL } })) }),
  ],
  subagents: [clerk],
  tasks,
  prompts: [greeting],
});

/** What `TestApp.advance()` calls. */
const routes = {
  "/test/skew": ({ skew }) => Object.assign(clock, { skew }),
  "/test/probe"({ address }) {
    const [kind, id] = address.split(":");
    return (kind === "chat" ? exports.StintChat : exports.StintRun).getByName(id).ring();
  },
};

export default {
  ...app,
  async fetch(request, env, ctx) {
    const route = routes[new URL(request.url).pathname];
    if (!route) return app.fetch(request, env, ctx);
    await route(await request.json());
    return Response.json(null);
  },
};
