import type { ApprovalAnswer, Relay } from "../approvals/answering.ts";
import type { ApprovalResource } from "../approvals/resources.ts";
import { isManager } from "../approvals/terms.ts";
import { requireAllowed } from "../capability/veto.ts";
import { currentContext } from "../engine/scope.ts";
import { StintError } from "../engine/stint-error.ts";
import { type Answer, callObject } from "../platform/calls.ts";
import { checkInput } from "../platform/input.ts";
import { sendMessages } from "../platform/messages.ts";
import type { Principal } from "../platform/principal.ts";
import { reviewInRun } from "../tasks/control.ts";
import { callRun } from "../tasks/protocol.ts";
import type { StintChat } from "./object.ts";
import { identifier } from "./requests.ts";

export function callChat<T>(id: string, invoke: (chat: StintChat) => Promise<Answer<T>>): Promise<T> {
  return callObject("StintChat", checkInput(identifier, id), invoke);
}

/** For a call that waits its turn among the chat's commands. An action is one of them, and so would wait for itself. */
export const commandChat: typeof callChat = async (id, invoke) => {
  const context = currentContext();
  requireAllowed("write to a chat");
  if (!context?.draft || context.address !== `chat:${id}`) return callChat(id, invoke);
  throw new StintError(
    "invalid_call",
    "In onAction, change the chat's own messages with chat.history, and ask for a reply with respond().",
  );
};

/** A sub-agent's approval is its run's to answer. That goes from here, since a chat and its run must not call each other. */
export async function answerChatApproval(
  principal: Principal,
  chatId: string,
  answer: ApprovalAnswer,
): Promise<ApprovalResource> {
  const runId = isManager(principal) && (await callChat(chatId, (chat) => chat.runOfApproval(answer.id)));
  if (runId && (await reviewInRun(principal, runId, answer.id))) return answerRelayed(principal, chatId, runId, answer);
  const found = await commandChat(chatId, (chat) => chat.answerApproval(principal, answer));
  return found.runId === null || found.status !== "pending"
    ? found
    : answerRelayed(principal, chatId, found.runId, answer);
}

async function answerRelayed(principal: Principal, chatId: string, runId: string, answer: ApprovalAnswer) {
  const approval = await callRun(runId, (run) => run.answerApproval(principal, answer));
  // The run's own message will say so too. This is so that the caller's next read already does.
  await sendMessages<Relay>(`chat:${chatId}`, [{ message: { type: "relay", approval } }]).catch(() => {});
  return approval;
}
