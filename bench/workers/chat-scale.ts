import { exports } from "cloudflare:workers";
import { randomBytes } from "node:crypto";
import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { streamText as bareStreamText, tool } from "ai";
import { chat, continueWith, createApp, streams, task, wait } from "stint";
import * as objects from "stint/objects";
import { z } from "zod";
import { clock } from "../../src/platform/clock.ts";
import { metered, totals } from "../../test/worker/meter.ts";

/** By name, those that have been awake. */
const chats = new Set();

const countingSockets = (Base) =>
  class extends Base {
    openSockets() {
      return this.ctx.getWebSockets().filter(({ readyState }) => readyState === WebSocket.OPEN).length;
    }
  };

export class StintChat extends countingSockets(metered(objects.StintChat)) {
  constructor(ctx, env) {
    super(ctx, env);
    chats.add(ctx.id.name);
  }

  undelivered() {
    const { rowsRead } = totals;
    const { count } = this.ctx.storage.sql.exec("SELECT count(*) AS count FROM outbox").one();
    queueMicrotask(() => Object.assign(totals, { rowsRead })); // looking is no part of the job
    return count;
  }
}
export const StintTraces = metered(objects.StintTraces);
export const StintRun = countingSockets(objects.StintRun);
export const { StintGate, StintScheduler, StintSettings } = objects;

/** A real provider package, which builds each whole request. `answer` gives the deltas of the response. */
function modelOf(answer) {
  async function* events() {
    for await (const delta of answer()) yield { delta };
    yield { delta: {}, finish_reason: "stop" };
  }
  const encode = (choice) => new TextEncoder().encode(`data: ${JSON.stringify({ choices: [choice] })}\n\n`);
  const fetch = async () => {
    const source = events();
    const pull = async (controller) => {
      const { value, done } = await source.next();
      done ? controller.close() : controller.enqueue(encode(value));
    };
    return new Response(new ReadableStream({ pull }));
  };
  return createOpenAICompatible({ name: "openai", baseURL: "http://model.invalid", fetch })("gpt-5-mini");
}

const summariser = createOpenAICompatible({
  name: "openai",
  baseURL: "http://model.invalid",
  fetch: async () => Response.json({ choices: [{ message: { content: "A summary." }, finish_reason: "stop" }] }),
})("gpt-5-mini");

const sizeIn = (messages) => Number(messages.at(-1).content[0].text);

function toolLoop(steps) {
  let step = 0;
  const call = () => ({ index: 0, id: `call${step}`, function: { name: "look", arguments: "{}" } });
  const look = tool({ inputSchema: z.object({}), execute: () => crypto.randomUUID().repeat(556) });
  const model = modelOf(() => [step++ < steps ? { tool_calls: [call()] } : { content: "Done." }]);
  return { model, tools: { look }, stopWhen: () => false };
}

async function* longText(kilobytes) {
  for (let sent = 0; sent < kilobytes; sent += 10) {
    yield { content: randomBytes(7500).toString("base64") }; // random, since sockets compress
    if (sent % 100 === 0) await scheduler.wait(1);
  }
}

const brief = ({ messages, streamText }) => streamText({ model: modelOf(() => [{ content: "Done." }]), messages });
const agents = [
  chat.agent({ id: "brief", run: brief }),
  chat.agent({ id: "compacting", compaction: { model: summariser }, run: brief }),
  chat.agent({
    id: "tools",
    run: ({ messages, streamText }) => streamText({ ...toolLoop(sizeIn(messages)), messages }),
  }),
  chat.agent({
    id: "long",
    run: ({ messages, streamText }) => streamText({ model: modelOf(() => longText(sizeIn(messages))), messages }),
  }),
];

/** Streams that many KB, and as many again after a day. Then it may go on as more generations, which stream a little. */
const streaming = task({
  id: "streaming",
  async run({ kilobytes, generations = 0, waits = true }) {
    await streams.pipe("text", longText(kilobytes));
    if (waits) await wait.for("1d");
    await streams.pipe("text", longText(kilobytes));
    if (generations > 0) return continueWith({ kilobytes: 10, generations: generations - 1, waits: false });
  },
});
const app = createApp({ agents, tasks: [streaming] });

export default {
  ...app,
  async fetch(request, env, ctx) {
    const [, action, value] = new URL(request.url).pathname.split("/");
    if (action === "v1") return app.fetch(request, env, ctx);
    if (action === "bare")
      return bareStreamText({ ...toolLoop(Number(value)), prompt: "Go." }).toUIMessageStreamResponse();
    if (action === "advance") clock.skew += Number(value);
    if (action === "wake") await exports.StintRun.getByName(value).wake();
    if (action === "sockets") {
      const objects = value.startsWith("run_") ? exports.StintRun : exports.StintChat;
      return Response.json({ open: await objects.getByName(value).openSockets() });
    }
    if (action !== "undelivered") return Response.json(totals);
    const counts = await Promise.all([...chats].map((name) => exports.StintChat.getByName(name).undelivered()));
    return Response.json({ count: counts.reduce((total, count) => total + count, 0) });
  },
};
