import type { Relay } from "../approvals/answering.ts";
import type { Chat } from "./chat.ts";
import { approvalPart, type Part, relayedApproval } from "./message/parts.ts";

/** Takes a sub-agent's word on one of its approvals, even after the turn that showed it has ended. Call inside a commit. */
export function takeRelay(chat: Chat, relay: Relay): void {
  const { approval } = relay;
  const { transcript, turn } = chat;
  const messageId = chat.relayed.confirm(approval);
  if (messageId === undefined) {
    turn?.relay(relay);
    return;
  }

  const isOutdated = (part: Part) => relayedApproval(part)?.id === approval.id;
  // If the reply has been regenerated since, the part is in the one that took its place.
  if (turn?.reply.parts.some(isOutdated)) {
    turn.show(approval);
    return;
  }
  const message = chat.message(messageId) ?? transcript.at(transcript.end - 1);
  if (!message?.parts.some(isOutdated)) return;
  const parts = message.parts.map((part) => (isOutdated(part) ? approvalPart(approval) : part));
  transcript.apply({ op: "put", message: { ...message, parts } });
}
