import { env } from "cloudflare:workers";
import { AIChatAgent } from "@cloudflare/ai-chat";
import { routeAgentRequest } from "agents";
import { convertToModelMessages, streamText } from "ai";
import { model } from "../workers/model.ts";

/** The quick start from its docs, less the two things that they say can be turned off. */
export class Chat extends AIChatAgent {
  static options = env.KEEP_ALIVE_MS ? { keepAliveIntervalMs: env.KEEP_ALIVE_MS } : {};
  observability = undefined;
  waitForMcpConnections = false;

  async onChatMessage() {
    const messages = await convertToModelMessages(this.messages);
    return streamText({ model: model(), messages }).toUIMessageStreamResponse();
  }
}

export default { fetch: (request, env) => routeAgentRequest(request, env) };
