// An app with scorers and evals. A chat's clientData, or a case's, names the world's script that its model follows.
import { env, exports } from "cloudflare:workers";
import { createProviderRegistry, customProvider, experimental_toolCaller, isStepCount, tool } from "ai";
import * as stint from "stint";
import * as objects from "stint/objects";
import { z } from "zod";
import { clock } from "../../src/platform/clock.ts";
import { app, deploy } from "../worker/deployed.ts";
import { act, effect, model } from "../worker/outside.ts";
import { expireTimers, probe, probed } from "../worker/probes.ts";

const { chat, evals, generateText, prompts, scorer, scorers, step, task, wait } = stint;

export const StintChat = probed(objects.StintChat);
export const StintRun = probed(objects.StintRun);
export const StintSettings = probed(objects.StintSettings);
export const { StintScheduler, StintTraces, StintGate } = objects;

clock.skew = env.SKEW ?? 0;

/** Says its instructions back, so what it answers depends on the prompt. */
function parrot(modelId) {
  const ending = {
    finishReason: { unified: "stop" },
    usage: { inputTokens: { total: 1000 }, outputTokens: { total: 0 } },
  };
  const said = ([{ content }]) => content[0].text ?? content;
  const parts = (delta) =>
    [{ type: "text-start" }, { type: "text-delta", delta }, { type: "text-end" }].map((part) => ({ ...part, id: "0" }));
  return {
    specificationVersion: "v4",
    provider: "test",
    modelId,
    supportedUrls: {},
    doGenerate: async ({ prompt }) => ({ content: [{ type: "text", text: said(prompt) }], warnings: [], ...ending }),
    doStream: async ({ prompt }) => ({
      stream: ReadableStream.from([...parts(said(prompt)), { type: "finish", ...ending }]),
    }),
  };
}

const tone = prompts.define({ id: "tone", model: "test:small", content: "No, {{name}}." });
const polite = scorers.contains({ name: "polite", text: "please" });
const greeter = chat.agent({
  id: "greeter",
  scorers: [polite],
  run: async ({ messages, streamText }) => streamText({ withPrompt: await tone.resolve({ name: "Ada" }), messages }),
});

const plain = (scope, name, more) =>
  tool({ inputSchema: z.looseObject({}), execute: () => effect(scope, name), ...more });
const guarded = (scope) => ({
  model: model(scope),
  stopWhen: isStepCount(5),
  tools: {
    lookup: plain(scope, "lookup"),
    refund: plain(scope, "refund"),
    auto: plain(scope, "auto"),
    small: plain(scope, "small", { needsApproval: () => false }),
    wire: plain(scope, "wire", { needsApproval: true }),
    banned: plain(scope, "banned"),
  },
  toolApproval: { refund: "user-approval", auto: "approved", banned: "denied" },
});

const helper = chat.agent({
  id: "helper",
  run: ({ messages, streamText, clientData }) => streamText({ ...guarded(clientData.scope), messages }),
});
const support = chat.agent({
  id: "support",
  run({ messages, streamText, clientData, chatId }) {
    const options = guarded(clientData?.scope ?? chatId);
    return streamText({ ...options, tools: { ...options.tools, helper: helper.asTool() }, messages });
  },
});
const kind = scorers.rubric({ model: () => model("judge"), rubric: "It is kind." });
const judged = chat.agent({
  id: "judged",
  scorers: [kind],
  run: ({ messages, streamText, chatId }) => streamText({ model: model(chatId), messages }),
});

/** Gives what the output says to give. */
const told = scorer({ name: "told", score: ({ output }) => output.score });
const moody = ["throws", "nan", "high", "text", "hangs"].map((name) =>
  scorer({
    name,
    timeout: "7m",
    async score({ input }) {
      if (name === "throws") throw new Error("No idea.");
      if (name === "hangs") await effect(input.scope, "scoring");
      return { nan: Number.NaN, high: 1.5, text: "1" }[name];
    },
  }),
);

const keyed = task({ id: "keyed", scorers: [told], run: () => ({ score: 1 }) });
const work = task({
  id: "work",
  schema: z.looseObject({ scope: z.string(), name: z.string() }),
  run: ({ scope, name }) => act(scope, name, { retry: { maxAttempts: 1 } }),
});
const escapes = task({
  id: "escapes",
  onSuccess: ({ payload }) => effect(payload.scope, "hook"),
  async run({ scope }) {
    const refusal = (error) => error.code;
    await step("plain", async () => (await generateText({ ...guarded(scope), prompt: "Go" })).text);
    await generateText({ ...guarded(scope), toolApproval: () => "approved", prompt: "Go" });
    return {
      approval: (await wait.forApproval({ name: "ship" })).status,
      ask: await support.ask("Hi").catch(refusal),
      append: await stint.chats.append(scope, { agent: "support", text: "Hi", reply: true }).catch(refusal),
      start: await stint.evals.start({ eval: "tone" }).catch(refusal),
      answer: await stint.approvals.answer({ id: "a", runId: "run_a" }, { approved: true }).catch(refusal),
      schedule: await stint.schedules.create({ task: "echo", cron: "* * * * *" }).catch(refusal),
      reschedule: await stint.schedules.update("sched_a", { active: true }).catch(refusal),
      child: (await keyed.triggerAndWait(undefined, { idempotencyKey: "once" })).id,
    };
  },
});
/** The less direct ways to a tool, and to work outside the trial. */
const indirect = task({
  id: "indirect",
  async run({ scope, real }) {
    const ask = (more) => generateText({ ...guarded(scope), prompt: "Go", ...more }).then(({ text }) => text);
    await ask({ toolApproval: { refund: () => "not-applicable", auto: { type: "approved" } } });
    await ask({ toolApproval: ({ toolCall }) => (toolCall.toolName === "refund" ? "user-approval" : undefined) });

    const call = { toolCallId: "c", toolName: "refund", input: {} };
    const asked = [
      { type: "tool-call", ...call },
      { type: "tool-approval-request", approvalId: "a", toolCallId: "c" },
    ];
    const messages = [
      { role: "user", content: "Go" },
      { role: "assistant", content: asked },
      { role: "tool", content: [{ type: "tool-approval-response", approvalId: "a", approved: true }] },
    ];
    await step("approved already", () => ask({ prompt: undefined, messages }));

    const calling = (tools) =>
      tool({
        inputSchema: z.object({}),
        execute: async () =>
          (await Promise.allSettled(Object.values(tools).map((each) => each.execute({}, {})))).length,
      });
    const code = experimental_toolCaller(calling({}), { type: "local", bind: calling });
    const experimental_toolCallers = { lookup: ["code"], refund: ["code"] };
    await step("through a tool", () => ask({ tools: { ...guarded(scope).tools, code }, experimental_toolCallers }));

    await asks.triggerAndWait({ scope });
    const { runs } = stint;
    const ways = [runs.replay(real), runs.retry(real), runs.bulk("replay", { ids: [real] })];
    return Promise.all(ways.map((way) => way.catch(({ code }) => code)));
  },
});
const asks = task({
  id: "asks",
  run: async ({ scope }) => (await generateText({ ...guarded(scope), prompt: "Go" })).text,
});
const meddling = scorer({
  name: "meddling",
  score: async ({ input }) => (await generateText({ ...guarded(input.scope), prompt: "Go" })).text === "Done.",
});
const slow = scorer({ name: "slow", score: ({ input }) => effect(input.scope, `score ${input.name}`).then(() => 1) });
const gossips = [
  scorer({ name: "says", score: ({ output }) => ({ score: 1, reason: `Said ${output}` }) }),
  scorer({ name: "throws", score: ({ output }) => Promise.reject(new Error(`Choked on ${output}`)) }),
];
const tasks = [
  indirect,
  asks,
  task({ id: "meddled", scorers: [meddling], run: () => 1 }),
  task({ id: "private", scorers: gossips, run: () => "4111" }),
  keyed,
  work,
  escapes,
  task({ id: "echo", run: (payload) => payload }),
  task({ id: "stuck", run: async () => wait.forToken(await wait.createToken()) }),
  task({ id: "moody", scorers: [told, ...moody], run: () => ({ score: 0.25 }) }),
  task({ id: "never", scorers: [told], sampleRate: 0, run: () => ({ score: 1 }) }),
  task({ id: "half", scorers: [told], sampleRate: 0.5, run: () => ({ score: 1 }) }),
  task({ id: "nightly", run: async () => (await stint.evals.start({ eval: "tone" })).id }),
];

const options = {
  agents: [greeter, support, judged],
  subagents: [helper],
  tasks,
  prompts: [tone, prompts.define({ id: "bare", content: "Hi." })],
  models: createProviderRegistry({
    test: customProvider({ languageModels: { small: parrot("small"), large: parrot("large") } }),
  }),
  prices: { small: { input: 1 }, large: { input: 10 }, judge: { input: 1000, output: 0 } },
  evals: [
    evals.define({
      id: "tone",
      target: tone,
      dataset: () => [{ input: { name: "Ada" } }, { input: "Hi", variables: { name: "Bo" } }],
      scorers: [polite],
    }),
    evals.define({ id: "judged", target: tone, dataset: "judged", scorers: [kind] }),
    evals.define({ id: "work", target: work, dataset: "work", scorers: [scorers.exactMatch(), told] }),
    evals.define({ id: "slow", target: work, dataset: "work", scorers: [slow] }),
    evals.define({
      id: "mocked",
      target: support,
      dataset: "mocked",
      scorers: [scorers.toolCalled({ tool: "refund" })],
      mocks: { refund: ({ amount }) => `Mocked ${amount}` },
    }),
  ],
};
deploy(options);

const routes = {
  "/test/probe": (body) => probe(exports, body),
  "/test/skew": ({ skew }) => Object.assign(clock, { skew }).skew,
  "/test/privacy": ({ recordContent = true, hide }) =>
    void deploy({ ...options, recordContent, redact: hide && ((text) => text.replaceAll(hide, "****")) }),
  "/test/expire": ({ ms }) => expireTimers(ms),
  "/test/call"({ path, args }) {
    const [owner, method] = path.split(".");
    return { ...stint }[owner][method](...args).catch(({ code, message }) => ({ code, message }));
  },
};

export default {
  async fetch(request, env, ctx) {
    const route = routes[new URL(request.url).pathname];
    return route ? Response.json((await route(await request.json())) ?? null) : app.fetch(request, env, ctx);
  },
  queue: (batch) => app.queue(batch),
};
