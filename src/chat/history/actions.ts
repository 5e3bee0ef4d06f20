import type { UIMessage } from "ai";
import { z } from "zod";
import { forVisitor } from "../../ai/public-errors.ts";
import type { Principal } from "../../auth/principal.ts";
import { NonRetryableError } from "../../engine/errors.ts";
import { deriveId, randomId } from "../../engine/ids.ts";
import { type Json, preview, toJson } from "../../engine/json.ts";
import { quote, StintError } from "../../engine/stint-error.ts";
import { report } from "../../platform/env.ts";
import { checkInput, describeIssues } from "../../platform/input.ts";
import { redact } from "../../platform/secrets.ts";
import { runCallback } from "../callbacks.ts";
import type { Chat } from "../chat.ts";
import { type AgentDefinition, agents, checkClientData } from "../definition.ts";
import { checkMessage } from "../message/given.ts";
import { checkSize, identifier } from "../requests.ts";
import { chatOwner, nextSite } from "../state.ts";
import { loadCopy } from "../storage/copying.ts";
import type { HasHistory } from "./ambient.ts";
import { Draft, type TranscriptChange, unknownMessage } from "./changes.ts";
import type { Transcript } from "./transcript.ts";

const MAX_RESULT_BYTES = 1024 * 1024;

export interface ActionRequest {
  action: { type: string };
  clientData?: Json;
  /** A request with the key of an earlier one gets that one's result. */
  key: string;
}

const builtIn = z.discriminatedUnion("type", [
  z.strictObject({ type: z.literal("undo") }),
  z.strictObject({ type: z.literal("regenerate") }),
  z.strictObject({ type: z.literal("edit"), messageId: identifier, text: z.string().regex(/\S/, "Must not be empty") }),
]);

export type BuiltInAction = z.infer<typeof builtIn>;

interface Plan {
  respond: boolean;
  result: Json;
}

/** Carries out an action, all or nothing. */
export async function act(
  chat: Chat,
  sender: Principal,
  { action, clientData: given, key }: ActionRequest,
): Promise<Json> {
  const receipt = JSON.stringify(["action", sender.auth.subject, key]);
  const earlier = chat.receipts.get<Json>(receipt);
  if (earlier) return earlier.value;
  chat.requireOpen();
  chat.requireIdle();

  const agent = agents.get(chat.state.agent);
  const remembered = chat.state.clientData;
  const clientData = () =>
    given === undefined && remembered?.subject === sender.auth.subject
      ? remembered.value
      : checkClientData(agent, given);
  const isBuiltIn = builtIn.options.some(({ shape }) => shape.type.value === action.type);
  const request = { sender, clientData: action.type === "undo" ? undefined : await clientData() };

  const draft = new Draft(chat.transcript);
  const { respond, result } = isBuiltIn
    ? planBuiltIn(chat, draft, checkInput(builtIn, action))
    : await planCustom(chat, draft, agent, { ...request, action, receipt });
  const changes = await checked(draft.changes);
  chat.requireOpen();
  chat.commit(() => {
    chat.rewrite(changes);
    chat.receipts.put(receipt, result);
    if (respond) chat.begin({ ...request, replyId: randomId("msg") });
  });
  return result;
}

/** An operator's own changes, all or nothing. A closed chat takes them too, so that it can be corrected. */
export async function changeHistory(chat: Chat, given: TranscriptChange[], key: string): Promise<void> {
  if (chat.receipts.get(key)) return;
  chat.requireIdle();
  const changes = await checked(given);
  const draft = new Draft(chat.transcript);
  for (const change of changes) draft.apply(change);
  chat.commit(() => {
    chat.rewrite(changes);
    chat.hasPast(changes.flatMap((change) => (change.op === "put" ? [change.message] : [])));
    chat.receipts.put(key, null);
  });
}

/** Replaces the transcript with what the agent's storage holds. */
export async function reload(chat: Chat): Promise<void> {
  const { agent } = chat.state;
  if (!agents.get(agent).storage) {
    throw new StintError("invalid_request", `Agent ${quote(agent)} has no storage to load from. Pass the messages.`);
  }
  chat.requireIdle();
  const { messages } = await loadCopy(chat.host, chat.state);
  if (messages.length === 0) {
    throw new StintError(
      "chat_not_found",
      "The agent's storage has nothing for this chat, so it was left as it is. To empty it, load an empty list.",
    );
  }
  chat.commit(() => chat.load(messages));
}

function checked(changes: TranscriptChange[]): Promise<TranscriptChange[]> {
  return Promise.all(
    changes.map(async (change) =>
      change.op === "put" ? { ...change, message: await checkMessage(change.message) } : change,
    ),
  );
}

/** Clears the way to answer a message again. What the person added to the old reply, by steering, still stands. */
export function withoutReply(
  transcript: Transcript,
  { id, position }: { id: string; position: number },
): TranscriptChange[] {
  const next = transcript.after(position);
  const steering =
    (next && transcript.at(next.position))?.parts.filter((part) => part.type === "steering-message") ?? [];
  const puts = steering.map(({ id, parts }): TranscriptChange => ({ op: "put", message: { id, role: "user", parts } }));
  return [{ op: "truncate", afterId: id }, ...puts];
}

function planBuiltIn({ transcript }: Chat, draft: Draft, action: BuiltInAction): Plan {
  if (action.type === "edit") {
    const message = draft.get(action.messageId);
    if (!message) throw unknownMessage(action.messageId);
    if (message.role !== "user") {
      throw new StintError("invalid_action", "Only a user's message can be edited. To change a reply, regenerate it.");
    }
    const parts: UIMessage["parts"] = [
      ...message.parts.filter(({ type }) => type !== "text"),
      { type: "text", text: action.text },
    ];
    draft.apply({ op: "truncate", afterId: message.id });
    draft.apply({ op: "put", message: { ...message, parts } });
    return { respond: true, result: null };
  }

  const last = transcript.lastFromUser();
  if (!last)
    throw new StintError(
      "message_not_found",
      `This chat has no message from a user, so there is nothing to ${action.type}.`,
    );
  if (action.type === "regenerate") {
    for (const change of withoutReply(transcript, last)) draft.apply(change);
    return { respond: true, result: null };
  }
  // What the server has posted since is not theirs to take back.
  const reply = transcript.after(last.position);
  if (reply?.role === "assistant") draft.apply({ op: "remove", id: reply.id });
  draft.apply({ op: "remove", id: last.id });
  return { respond: false, result: null };
}

async function planCustom(
  chat: Chat,
  draft: Draft,
  { id: agent, actionSchema, onAction }: AgentDefinition,
  {
    action,
    sender,
    clientData,
    receipt,
  }: Pick<ActionRequest, "action" | "clientData"> & { sender: Principal; receipt: string },
): Promise<Plan> {
  const parsed = await actionSchema?.["~standard"].validate(action);
  if (!parsed || !onAction || parsed.issues) {
    const advice = parsed?.issues
      ? `Fix ${describeIssues(parsed.issues)}`
      : "Use undo, regenerate or edit, or give the agent an actionSchema.";
    throw new StintError(
      "invalid_action",
      `Agent ${quote(agent)} does not take this ${quote(action.type)} action. ${advice}`,
    );
  }

  const chatId = chat.state.id;
  const { auth } = sender;
  const id = deriveId("action", chat.state.source, receipt);
  const site = nextSite(chat.state, auth, { actionId: id });
  const owner = { ...chatOwner(chatId, { auth, clientData, site }), draft } satisfies HasHistory;
  const attributes = { input: preview(action, "input") };
  const callback = {
    id,
    kind: "action",
    name: action.type,
    attempt: 1,
    owner,
    parentSpanId: null,
    attributes,
  } as const;
  const plan: Plan = { respond: false, result: null };
  const respond = () => {
    plan.respond = true;
  };
  try {
    await runCallback(chat.host, { ...callback, exists: () => !chat.record.erased }, async (idempotencyKey) => {
      plan.result = toJson(
        await onAction({
          ...structuredClone({ auth, clientData }),
          action: parsed.value,
          chatId,
          idempotencyKey,
          respond,
        }),
      );
    });
  } catch (error) {
    if (error instanceof StintError) throw error;
    if (error instanceof NonRetryableError) throw new StintError("invalid_action", redact(forVisitor(error).message));
    // It may hold details that a browser must not see.
    report(`an action of agent ${agent} failed`, error);
    throw new StintError(
      "action_failed",
      "The action failed, and the transcript was not changed. The chat's trace has the cause.",
    );
  }

  checkSize("What onAction returned", plan.result, MAX_RESULT_BYTES, "1 MiB. Return less");
  if (plan.respond && draft.all().at(-1)?.role !== "user") {
    throw new StintError(
      "invalid_call",
      "respond() needs the history to end with a user's message. Append one, or roll back to one.",
    );
  }
  return plan;
}
