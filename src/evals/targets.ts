import type { UIMessage } from "ai";
import { generateText } from "../ai/text.ts";
import { agents, checkClientData } from "../chat/definition.ts";
import { readMessage, toMessage } from "../chat/message/given.ts";
import { toModelMessages } from "../chat/message/model-view.ts";
import type { Json } from "../engine/json.ts";
import { StintError } from "../engine/stint-error.ts";
import { resolvePrompt } from "../prompts/resolve.ts";
import type { Case } from "./cases.ts";
import type { Target } from "./resources.ts";

interface PromptPayload {
  id: string;
  variables: unknown;
  messages?: UIMessage[];
}

/** What the target's run is given for a case. */
export async function requestFor(
  target: Target,
  { input, variables, clientData }: Case,
): Promise<{ payload: unknown; clientData?: Json }> {
  if ("task" in target) return { payload: input, clientData };
  if ("agent" in target) {
    const agent = agents.find(target.agent);
    return {
      payload: { messages: await messagesOf(input) },
      clientData: agent ? await checkClientData(agent, clientData) : clientData,
    };
  }
  const given =
    typeof input === "string" || Array.isArray(input)
      ? { variables, messages: await messagesOf(input) }
      : { variables: { ...variables, ...input } };
  return { payload: { id: target.prompt, ...given } satisfies PromptPayload };
}

async function messagesOf(input: unknown): Promise<UIMessage[]> {
  const list = typeof input === "string" ? [{ role: "user", text: input }] : input;
  if (!Array.isArray(list) || list.at(-1)?.role !== "user") {
    throw new StintError(
      "invalid_dataset",
      "The input must be text, or a list of { role, text } messages that ends with the user's.",
    );
  }
  return Promise.all(list.map((message, index) => readMessage(toMessage({ ...message }, () => `message-${index}`))));
}

/** One call of a prompt's model. Its trial has pinned the version. */
export async function tryPrompt(payload: unknown): Promise<string> {
  const { id, variables, messages } = payload as PromptPayload;
  const withPrompt = (await resolvePrompt(id, variables)) as Awaited<ReturnType<typeof resolvePrompt>> & {
    model: string;
  };
  return (await generateText({ withPrompt, messages: messages && (await toModelMessages(messages)) })).text;
}
