// Both sides of the benchmark, in one Worker: the same provider package and model, with and without Stint.
import { env, exports } from "cloudflare:workers";
import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { convertToModelMessages, streamText } from "ai";
import { chat, createApp } from "stint";
import * as objects from "stint/objects";
import { metered } from "../test/worker/meter.ts";

export const StintChat = metered(objects.StintChat);
export const { StintRun, StintGate, StintScheduler, StintSettings, StintTraces } = objects;

const model = () => createOpenAICompatible({ name: "scripted", baseURL: env.MODEL_URL })("scripted");
const agent = chat.agent({ id: "bench", run: ({ messages, streamText }) => streamText({ model: model(), messages }) });
const compacting = chat.agent({
  id: "compacting",
  compaction: { model, maxMessages: 40 },
  run: ({ messages, streamText }) => streamText({ model: model(), messages }),
});
const app = createApp({ agents: [agent, compacting] });

export default {
  async fetch(request, env, ctx) {
    const { pathname, searchParams } = new URL(request.url);
    if (pathname === "/meter")
      return Response.json(await exports.StintChat.getByName(searchParams.get("chat")).inspect());
    if (pathname !== "/bare") return app.fetch(request, env, ctx);
    const { messages } = await request.json();
    return streamText({ model: model(), messages: await convertToModelMessages(messages) }).toUIMessageStreamResponse();
  },
};
