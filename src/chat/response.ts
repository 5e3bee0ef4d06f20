import { type FinishReason, toUIMessageChunk, type UIMessage, type UIMessageChunk } from "ai";
import type { Grant, ToolPolicy } from "../ai/policy.ts";
import { asDurableStream, type DurableStream, streamText } from "../ai/text.ts";
import { Execution } from "../engine/execution.ts";
import type { Ledger } from "../engine/ledger.ts";
import { DEFAULT_RETRY, type RetryPolicy } from "../engine/retry.ts";
import { quote, StintError } from "../engine/stint-error.ts";
import { clock, within } from "../platform/clock.ts";
import type { Owner } from "../platform/owner.ts";
import { agents } from "./agent.ts";
import { toModelMessages } from "./message/model-view.ts";
import { type ChatState, chatPath, journalId, type TurnState } from "./state.ts";

const RECALL_LIMIT_MS = 10_000;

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

/**
 * An approver function lives in the agent's code, and the object may have slept since it last ran. This gets the
 * policies back by replaying the agent as far as its `streamText`, over a journal that refuses all new work.
 */
export async function recallPolicies(input: ResponseInput, ledger: Ledger): Promise<Map<string, ToolPolicy>> {
  const recalled = Promise.withResolvers<Map<string, ToolPolicy>>();
  const execution = new Execution({
    id: journalId(input.turn),
    owner: responseOwner(input),
    retry: responseRetry(input),
    snapshot: ledger.snapshot(),
    clock,
    journal: {
      read: async (key) => ledger.read(key),
      async commit(writes) {
        if (writes.every(({ op }) => op === "log")) return [];
        throw new Error("The agent now takes a step that it did not take when it asked.");
      },
    },
    onIdle: () => recalled.reject(new Error("The agent now waits before it returns its stream.")),
  });
  const main = async () => {
    recalled.resolve((await runAgent(input, execution.signal)).policies);
    execution.close();
  };
  void execution.run(main).then((ending) => recalled.reject("error" in ending ? ending.error : undefined));
  return within(RECALL_LIMIT_MS, () => recalled.promise).finally(() => execution.close());
}
