// For generated replies, Stint sends each provider what the plain AI SDK sends. `SEED=n` runs one case, `SEEDS=n` more.
import { anthropic } from "@ai-sdk/anthropic";
import { google } from "@ai-sdk/google";
import { openai } from "@ai-sdk/openai";
import * as sdk from "ai";
import * as stint from "stint";
import { mockChatAgent, mockTask } from "stint/test";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { dice } from "../harness/dice.ts";
import { png } from "../harness/providers/media.ts";
import { connect, PACKAGES } from "../harness/providers/packages.ts";
import { cited, drawing, endBlock, Providers, providerCall, rawCall } from "../harness/providers/server.ts";
import { callTool, reasoning } from "../harness/world.ts";

/**
 * Where Stint differs on purpose, as docs/guides/models.md lists it:
 * - Results go back in the order of their calls, even those that waited for approval. `inCallOrder` does that here.
 * - The rest is not generated: a person's denial, an image in an output with no `toModelOutput`, an output that is not
 *   JSON, two calls with one id, and in a chat a reply that is blank or was cut short.
 */
const inCallOrder = {
  transformParams: async ({ params }) => {
    const ids = params.prompt.flatMap(({ role, content }) => (role === "assistant" ? content : [])).map(idOf);
    const byCall = (a, b) => ids.indexOf(idOf(a)) - ids.indexOf(idOf(b));
    const sorted = (message) => ({ ...message, content: message.content.toSorted(byCall) });
    return { ...params, prompt: params.prompt.map((each) => (each.role === "tool" ? sorted(each) : each)) };
  },
};
const idOf = ({ toolCallId }) => toolCallId;

const SEEDS = process.env.SEED ? [Number(process.env.SEED)] : [...Array(Number(process.env.SEEDS ?? 3)).keys()];
const QUESTIONS = ["Where is it?", "And now?", "Thanks"];
const IMAGE = png();

globalThis.AI_SDK_LOG_WARNINGS = false;
const providers = new Providers();

const inputSchema = z.object({ order: z.number() });
const tool = (execute, more) => sdk.tool({ inputSchema, execute, ...more });
const TOOLS = {
  lookup: tool(({ order }) => ({ order, status: "shipped 📦", note: null })),
  remote: sdk.dynamicTool({ inputSchema, execute: async () => ({ content: [] }), metadata: { server: "a" } }),
  silent: tool(async () => {}),
  fails: tool(async ({ order }) => Promise.reject([new RangeError("No such order."), "Busy.", { code: 7 }][order % 3])),
  upload: tool(async function* () {
    yield* ["half", "whole"];
  }),
  photo: tool(async () => ({ bytes: IMAGE }), {
    toModelOutput: ({ output }) => ({
      type: "content",
      value: [{ type: "file", mediaType: "image/png", data: { type: "data", data: output.bytes.toString("base64") } }],
    }),
  }),
  refund: tool(async () => "refunded", { needsApproval: true }),
  banned: tool(async () => "never"),
  nap: tool(async () => "rested"),
};
const PROVIDER_TOOLS = {
  openai: { web_search: openai.tools.webSearch({}), image_generation: openai.tools.imageGeneration({}) },
  anthropic: { web_search: anthropic.tools.webSearch_20250305({}) },
  google: { code_execution: google.tools.codeExecution({}) },
};
const nap = stint.task({ id: "nap", schema: inputSchema, run: () => stint.wait.for("1h").then(() => "rested") });

/** For each question, the model's replies: some with calls, and then an answer. */
function generate({ below, chance, pick }) {
  let count = 0;
  const call = () => {
    const [id, order] = [`call_${++count}`, count];
    if (chance(0.75)) return [callTool(pick(Object.keys(TOOLS)), { order }, id)];
    const invalid = [callTool("lookup", { order: "one" }, id), callTool("invented", {}, id)];
    return [pick([...invalid, rawCall("lookup", '{"order":', id), rawCall("lookup", "", id)])];
  };
  const text = () => [`Text ${++count}`, pick([".", " 🔥", "\n\n"]), endBlock];
  const other = () =>
    pick([
      text,
      text,
      () => [cited(`Fact ${++count}.`, `https://pages.example/${count}`), endBlock],
      () => [providerCall(`query ${++count}`)],
      () => [drawing(IMAGE.toString("base64"))],
    ])();
  // Reasoning always leads to something.
  const thought = (odds) =>
    chance(odds) ? [reasoning(pick(["", "Hm. "])), reasoning(`Idea ${++count}`), endBlock] : [];
  const some = (make) => Array.from({ length: below(4) }, make);
  const reply = (makers) =>
    makers.flatMap((make) => [make()].flatMap((made) => [...thought(made[0].drawing ? 0 : 0.5), ...made]));
  const withCalls = () =>
    reply([...some(() => pick([call, other])), call, ...some(() => pick([call, other])).slice(1)]);
  return QUESTIONS.map(() => [...some(withCalls).slice(1), reply([...some(() => other), text])]);
}

function open(name, replies, tools) {
  const scope = crypto.randomUUID();
  providers.script(scope, replies);
  const settings = {
    ...connect(name, `https://providers.test/${scope}`, providers.fetch),
    instructions: "Be brief.",
    onError() {},
    tools: { ...TOOLS, ...PROVIDER_TOOLS[name.split("-")[0]], ...tools },
    toolApproval: { banned: "denied" },
    stopWhen: sdk.isStepCount(10),
  };
  return { ...providers.scope(scope), settings };
}

/** Asks every question, with each answer added to the history as the SDK's docs say. */
async function converse(ask, between) {
  const messages = [];
  for (const content of QUESTIONS) {
    messages.push({ role: "user", content: [{ type: "text", text: content }] });
    for (let asking = true; asking; ) {
      const result = await ask([...messages]);
      messages.push(...(await result.responseMessages));
      const { content } = await result.finalStep;
      const requests = content.filter(({ type, isAutomatic }) => type === "tool-approval-request" && !isAutomatic);
      const answers = requests.map(({ approvalId }) => ({
        type: "tool-approval-response",
        approvalId,
        approved: true,
      }));
      asking = answers.length > 0;
      if (asking) messages.push({ role: "tool", content: answers });
    }
    await between?.();
  }
}

/** Approves and waits until nothing is left to do. */
async function see(app, { read, approve, over }) {
  for (let rounds = 0; rounds < 50; rounds++) {
    const { status, pendingApprovals } = await read();
    if (over.includes(status)) return;
    await (pendingApprovals.length > 0 ? approve(pendingApprovals[0].id) : app.advance("1h"));
  }
}

const inTask = (call) => async (settings, options, start) => {
  const run = () =>
    converse(
      (messages) => call({ ...settings, messages }),
      () => stint.wait.for("1h"),
    );
  const app = mockTask(stint.task({ id: "talk", run }), options);
  const started = await start(app, () => app.trigger());
  await see(app, { read: started.retrieve, approve: started.approve, over: ["COMPLETED", "FAILED"] });
  await started.result();
};

async function inChat(settings, options, start) {
  const run = ({ messages, streamText }) => streamText({ ...settings, messages });
  const chat = mockChatAgent(stint.chat.agent({ id: "talk", run }), options);
  for (const [turn, question] of QUESTIONS.entries()) {
    await (turn === 0 ? start(chat, () => chat.send(question)) : chat.crash().then(() => chat.send(question)));
    await see(chat, { read: chat.reply, approve: chat.approve, over: ["idle"] });
  }
}

/** The stand-ins make up ids and signatures, so each is replaced by the order in which it first appears. */
function bodiesOf(requests) {
  const numbers = new Map();
  const number = (id) => numbers.get(id) ?? numbers.set(id, `<${numbers.size}>`).get(id);
  return requests.map(({ raw }) => JSON.parse(raw.replace(/[\da-f]{8}([-_][\da-f]{4}){3}[-_][\da-f]{12}/g, number)));
}

describe.each(PACKAGES)("%s", (name) => {
  describe.each([
    ["generateText in a task", sdk.generateText, inTask(stint.generateText)],
    ["streamText in a task", sdk.streamText, inTask(stint.streamText)],
    ["a chat", sdk.streamText, inChat],
  ])("%s", (place, call, play) => {
    test.each(SEEDS)("seed %i", async (seed) => {
      const replies = generate(dice(seed, `${name} ${place}`)).flat();
      const plain = open(name, replies);
      const model = sdk.wrapLanguageModel({ model: plain.settings.model, middleware: inCallOrder });
      await converse((messages) => call({ ...plain.settings, model, messages }));
      expect([plain.refusals, plain.replies]).toEqual([[], []]);

      const crash = [undefined, { during: "model" }, { after: "model" }][seed % 3];
      const lost = crash?.during ? 1 : 0;
      const ours = open(name, [...replies.slice(0, lost), ...replies], { nap: nap.asTool() });
      const start = (app, action) => (crash ? app.crash(crash, action) : action());
      await play(ours.settings, { tasks: [nap], replay: (seed + PACKAGES.indexOf(name)) % 2 === 1 }, start);

      expect(ours.prompts.slice(lost)).toEqual(plain.prompts);
      expect(bodiesOf(ours.requests.slice(lost))).toEqual(bodiesOf(plain.requests));
    });
  });
});
