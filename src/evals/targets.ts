import type { UIMessage } from "ai";
import { generateText } from "../ai/text.ts";
import { agents, checkClientData } from "../chat/definition.ts";
import { readMessage, toMessage } from "../chat/message/given.ts";
import { toModelMessages } from "../chat/message/model-view.ts";
import type { Json } from "../engine/json.ts";
import { quote, StintError } from "../engine/stint-error.ts";
import { cacheOf } from "../prompts/cache.ts";
import { getPrompt } from "../prompts/definition.ts";
import { fill, readVariables, resolvePrompt } from "../prompts/resolve.ts";
import { encodePayload } from "../tasks/definition.ts";
import { badDataset, type Case } from "./cases.ts";
import { taskFor } from "./definition.ts";
import type { Plan } from "./report.ts";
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
    const agent = agents().find(target.agent);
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

/** A case that its target would refuse is the dataset's fault, and must not count as the target's failure. */
export async function checkCases({ target, prompts }: Pick<Plan, "target" | "prompts">, cases: Case[]): Promise<void> {
  const check = await checkerFor(target, prompts);
  for (const [index, item] of cases.entries()) {
    try {
      await check((await requestFor(target, item)).payload);
    } catch (error) {
      if (!(error instanceof StintError)) throw error;
      const hint = "task" in target && typeof item.input === "string" ? ' In CSV, JSON goes under "input (JSON)".' : "";
      throw badDataset(`Case ${index + 1}, ${quote(item.id)}, does not fit the target.${hint} ${error.message}`);
    }
  }
}

async function checkerFor(target: Target, versions: Plan["prompts"]): Promise<(payload: unknown) => unknown> {
  if (!("prompt" in target)) return (payload) => encodePayload(taskFor(target), payload);
  const prompt = getPrompt(target.prompt);
  const ready = await cacheOf(prompt).pinned(Number(versions[prompt.id]));
  if (!ready.body.model && !prompt.body.model) {
    const message = `The prompt ${quote(prompt.id)} names no model. Give it one, or make the target an agent or task that uses it.`;
    throw new StintError("invalid_request", message);
  }
  return async (payload) =>
    fill(prompt, ready, await readVariables(prompt, (payload as PromptPayload).variables ?? {}));
}

async function messagesOf(input: unknown): Promise<UIMessage[]> {
  const list = typeof input === "string" ? [{ role: "user", text: input }] : input;
  if (!Array.isArray(list) || list.at(-1)?.role !== "user") {
    throw badDataset("The input must be text, or a list of { role, text } messages that ends with the user's.");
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
