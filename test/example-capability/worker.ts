// An app that uses the capability, for quota.test.ts.
import { env } from "cloudflare:workers";
import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { chat, createApp, task } from "stint";
import { mcp } from "stint/mcp";
import { quotaCapability } from "./capability.ts";
import { quota } from "./operations.ts";

export * from "stint/objects";

const provider = createOpenAICompatible({ name: "scripted", baseURL: Reflect.get(env, "WORLD") });

const support = chat.agent({
  id: "support",
  run: ({ messages, streamText, chatId }) => streamText({ model: provider(chatId), messages }),
});

const check = task({ id: "check", run: ({ subject }: { subject: string }) => quota.retrieve(subject) });

const app = createApp({ agents: [support], tasks: [check], plugins: [quotaCapability, mcp()] });

export default {
  ...app,
  async fetch(request: Request, env: unknown, ctx: ExecutionContext) {
    if (!request.url.endsWith("/cron")) return app.fetch(request, env, ctx);
    // No cron trigger fires in a test, so this route stands in for it.
    await app.scheduled(await request.json());
    return new Response();
  },
};
