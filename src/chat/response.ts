import { type FinishReason, toUIMessageChunk, type UIMessage, type UIMessageChunk } from "ai";
import type { Grant, ToolPolicy } from "../ai/policy.ts";
import { asDurableStream, type DurableStream, streamText } from "../ai/text.ts";
import type { Ledger } from "../engine/ledger.ts";
import { DEFAULT_RETRY, type RetryPolicy } from "../engine/retry.ts";
import { quote, StintError } from "../engine/stint-error.ts";
import type { Owner } from "../platform/owner.ts";
import { recall } from "../platform/recall.ts";
import { agents } from "./agent.ts";
import { toModelMessages } from "./message/model-view.ts";
import { type ChatState, chatPath, journalId, type TurnState } from "./state.ts";

/** Everything that one response is a function of. It is the same on every replay. */
export interface ResponseInput {
  chat: Pick<ChatState, "id" | "agent">;
  turn: TurnState;
  history(): UIMessage[];
  grants: Grant[];
}

export function responseOwner({ chat, turn, grants }: ResponseInput): Owner & { grants: Grant[] } {
  const { auth, clientData } = turn;
  // Someone is waiting for a chat's subtasks, so they skip the queue.
  return {
    address: `chat:${chat.id}`,
    auth,
    clientData,
    path: chatPath(chat.id),
    depth: 0,
    keepsSubtasks: true,
    grants,
  };
}

export function responseRetry({ chat }: ResponseInput): RetryPolicy {
  return agents.find(chat.agent)?.retry ?? DEFAULT_RETRY;
}

/** Calls the agent, up to the stream that it returns. */
export async function runAgent({ chat, turn, history }: ResponseInput, signal: AbortSignal): Promise<DurableStream> {
  const agent = agents.get(chat.agent);
  const messages = await toModelMessages(history());
  const { auth, clientData } = structuredClone({ auth: turn.auth, clientData: turn.clientData });
  const stream = asDurableStream(await agent.run({ messages, streamText, chatId: chat.id, clientData, auth, signal }));
  if (stream) return stream;
  throw new StintError(
    "invalid_definition",
    `Agent ${quote(agent.id)} must return the result of Stint's streamText. Use the one that run() is given, or import it from "stint" rather than "ai".`,
  );
}

/** Passes on a stream's chunks. Rejects with the provider's own error if it fails. */
export async function readChunks(stream: DurableStream, take: (chunk: UIMessageChunk) => void): Promise<FinishReason> {
  let finishReason: FinishReason = "other";
  await stream.follow((part) => {
    if (part.type === "error") throw part.error;
    if (part.type === "abort") throw new Error(`The agent's stream was aborted: ${part.reason ?? "no reason given"}`);
    if (part.type === "finish") finishReason = part.finishReason;
    const chunk = toUIMessageChunk(part, { tools: stream.tools, sendSources: true });
    if (chunk) take(chunk);
  });
  return finishReason;
}

/** The policies of the agent's stream, when the object has slept since it ran. */
export function recallPolicies(input: ResponseInput, ledger: Ledger): Promise<Map<string, ToolPolicy>> {
  const identity = { id: journalId(input.turn), owner: responseOwner(input), retry: responseRetry(input) };
  return recall(ledger, identity, (found) => ({
    main: async (signal) => found((await runAgent(input, signal)).policies),
  }));
}
