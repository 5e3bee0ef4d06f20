// An app with prompts. Its code depends on the binding CODE, so a restart with another is a deploy.
import { env, exports } from "cloudflare:workers";
import { createProviderRegistry, customProvider, isStepCount, tool } from "ai";
import { chat, createApp, generateText, prompts, step, streamText, task, wait } from "stint";
import * as objects from "stint/objects";
import { z } from "zod";
import { currentScope } from "../../src/engine/scope.ts";
import { clock } from "../../src/platform/clock.ts";
import { recordPrompts } from "../../src/prompts/cache.ts";
import { getPrompt } from "../../src/prompts/definition.ts";
import { resolvePrompt } from "../../src/prompts/resolve.ts";
import { codeOf, storeOf } from "../../src/prompts/store.ts";
import { effect } from "../worker/outside.ts";
import { expireTimers, probe, probed } from "../worker/probes.ts";

const settings = { mode: "up", calls: 0 };

export const StintChat = probed(objects.StintChat);
export const StintRun = probed(objects.StintRun);
export const { StintScheduler, StintTraces, StintGate } = objects;
export class StintSettings extends probed(objects.StintSettings) {
  async call(method, args) {
    settings.calls++;
    if (settings.mode === "failing") throw new Error("The settings are down.");
    if (settings.mode === "hanging") await scheduler.wait(600_000);
    return super.call(method, args);
  }
}

// The wait for settings ends only when a test says so, however slow the machine is.
const PATIENCE = 600_001;
const { after, now } = clock;
clock.after = (ms, callback) => after(ms === 1500 ? PATIENCE : ms, callback);
clock.skew = env.SKEW ?? 0;

/** Tells the world what it was asked, under the user's first words. It calls a tool if the world says to. */
function model(modelId) {
  async function answer({ prompt, temperature, maxOutputTokens }) {
    const system = prompt.find(({ role }) => role === "system")?.content;
    const scope = prompt.find(({ role }) => role === "user").content[0].text;
    const { toolName } = await effect(scope, "model", { modelId, system, temperature, maxOutputTokens });
    const usage = { inputTokens: { total: 1 }, outputTokens: { total: 1 } };
    const call = toolName && { type: "tool-call", toolCallId: "call", toolName, input: "{}" };
    return { call, ending: { finishReason: { unified: call ? "tool-calls" : "stop" }, usage } };
  }
  const text = [{ type: "text-start" }, { type: "text-delta", delta: "Hello." }, { type: "text-end" }];
  return {
    specificationVersion: "v4",
    provider: "test",
    modelId,
    supportedUrls: {},
    async doGenerate(params) {
      const { call, ending } = await answer(params);
      return { content: [call ?? { type: "text", text: "Hello." }], warnings: [], ...ending };
    },
    async doStream(params) {
      const { call, ending } = await answer(params);
      const parts = call ? [call] : text.map((part) => ({ ...part, id: "text" }));
      return { stream: ReadableStream.from([...parts, { type: "finish", ...ending }]) };
    },
  };
}

/** `code` has each prompt's options by its id. */
function deploy(code = {}, models = ["small", "large"]) {
  const defined = Object.entries(code).map(([id, { fields, ...options }]) => {
    const field = (name) => (name.endsWith("?") ? [name.slice(0, -1), z.string().optional()] : [name, z.string()]);
    const variables = fields && z.object(Object.fromEntries(fields.map(field)));
    return prompts.define({ id, content: "You help {{name}}.", model: "test:small", variables, ...options });
  });
  const languageModels = Object.fromEntries(models.map((name) => [name, model(name)]));
  const registry = createProviderRegistry({ test: customProvider({ languageModels }) });
  listed = defined;
  app = createApp({ agents: [agent], subagents: [helper], tasks, prompts: defined, models: registry });
}

const resolve = (id, variables = { name: "Ada" }) => listed.find((prompt) => prompt.id === id).resolve(variables);

const child = task({ id: "child", run: ({ id }) => resolve(id) });
const helper = chat.agent({
  id: "helper",
  run: async ({ streamText, clientData }) =>
    streamText({ withPrompt: await resolve(clientData.id), prompt: `${clientData.scope}/helper` }),
});
const agent = chat.agent({
  id: "support",
  async run({ messages, streamText, clientData }) {
    if (!clientData?.id) return streamText({ model: "test:small", messages });
    const tools = {
      helper: {
        ...helper.asTool({ description: "Helps" }),
        inputSchema: z.object({ prompt: z.string().default("Help") }),
      },
    };
    return streamText({ withPrompt: await resolve(clientData.id), messages, tools, stopWhen: isStepCount(3) });
  },
});

/** A call with a prompt, whose tools and callback each make a call without one, as does the code after it. */
async function calls({ id, scope, streaming, options }) {
  const other = async (name) => (await generateText({ model: "test:large", prompt: `${scope}/${name}` })).text;
  const inputSchema = z.object({});
  const result = await (streaming ? streamText : generateText)({
    withPrompt: await resolve(id),
    prompt: scope,
    tools: {
      plain: tool({ inputSchema, execute: () => other("other") }),
      yielding: tool({
        inputSchema,
        async *execute() {
          yield "working";
          yield await other("other");
        },
      }),
    },
    prepareStep: async ({ stepNumber }) => void (stepNumber === 0 && (await other("other"))),
    stopWhen: isStepCount(3),
    ...options,
  });
  await result.text;
  return other("other");
}

const tasks = [
  child,
  task({ id: "calls", run: calls }),
  task({ id: "calls-in-step", run: (payload) => step("all", () => calls(payload)) }),
  task({
    id: "twice",
    async run({ id, scope }) {
      const before = await resolve(id);
      await step("pause", () => effect(scope, "pause"));
      return { before, after: await resolve(id) };
    },
  }),
  task({
    id: "family",
    run: async ({ id }) => [
      await resolve(id),
      await step("inside", () => resolve(id)),
      await child.triggerAndWait({ id }).unwrap(),
    ],
  }),
  task({ id: "fill", run: ({ id, variables }) => resolve(id, variables) }),
  task({
    id: "trial",
    async run({ id, version }) {
      currentScope().caller.context.inherited.trial = { prompts: { [id]: version } };
      return [await resolve(id), await resolvePrompt(id, { name: "Ada" }, { version: 1 })];
    },
  }),
  task({
    id: "edit",
    async run({ id }) {
      const { override } = await prompts.override(id, { content: "From a run.", actor: "robot" });
      await wait.for("1h");
      return override.version;
    },
  }),
];

let [app, listed] = [];
deploy(env.CODE);

const routes = {
  "/test/probe": (body) => probe(exports, body),
  "/test/skew": ({ skew }) => Object.assign(clock, { skew }).skew,
  /** Stops the clock and moves it on, or with no `plus` lets it run. */
  "/test/freeze"({ plus }) {
    const time = clock.now() + plus;
    clock.now = plus === undefined ? now : () => time;
  },
  /** Another isolate, on this code: it has nothing cached. */
  "/test/isolate"({ code, models, upload }) {
    env.STINT_VERSION = upload && { id: `upload-${upload}`, timestamp: new Date(upload * 1000).toISOString() };
    deploy(code, models);
  },
  "/test/record": () => recordPrompts(),
  "/test/settings": (change) => Object.assign(settings, change),
  "/test/give-up": () => expireTimers(PATIENCE),
  /** Saves overrides as another isolate would, unknown to this one's cache. */
  async "/test/elsewhere"({ id, contents }) {
    const prompt = getPrompt(id);
    for (const content of contents)
      await storeOf(prompt).override(codeOf(prompt), { content }, 100, { actor: null, reason: null });
  },
  "/test/resolve": ({ id, variables }) => resolve(id, variables).catch(({ code, message }) => ({ code, message })),
  "/test/call": ({ path, args }) => prompts[path](...args).catch(({ code, message }) => ({ code, message })),
};

export default {
  async fetch(request, env, ctx) {
    const route = routes[new URL(request.url).pathname];
    return route ? Response.json((await route(await request.json())) ?? null) : app.fetch(request, env, ctx);
  },
  queue: (batch) => app.queue(batch),
};
