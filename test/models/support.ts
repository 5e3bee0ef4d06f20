import { APICallError, isStepCount } from "ai";
import { chat } from "stint";
import { bearer, request } from "../../src/testing/requests.ts";
import { World } from "../../src/testing/world.ts";

export function apiError(statusCode, { message = `Status ${statusCode}.`, headers: responseHeaders } = {}) {
  return new APICallError({ message, url: "https://a.example", requestBodyValues: {}, statusCode, responseHeaders });
}

export const named = (modelId, model) => Object.assign(model, { modelId });

/** An agent that streams with these options, or with what the function returns for each response. */
export function agentWith(options, settings = {}) {
  return chat.agent({
    id: "agent",
    ...settings,
    run: ({ messages, streamText }) =>
      streamText({ messages, stopWhen: isStepCount(20), ...(typeof options === "function" ? options() : options) }),
  });
}

/** The spans of a harness's chat, or of a run, once they have reached the store. */
export async function spansOf(harness, { kind = "llm", run } = {}) {
  await harness.advance("10s");
  const world = World.current;
  const path = run ? `/v1/runs/${run.id}` : `/v1/chats/${harness.chatId}`;
  const response = await world.act(async () => request(world, await bearer("operator"), `${path}/trace`));
  const { data } = await response.json();
  return data.filter((span) => span.kind === kind);
}
