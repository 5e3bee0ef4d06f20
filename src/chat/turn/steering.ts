import { isDeepEqualData } from "ai";
import type { Decision } from "../../engine/call.ts";
import { SELF } from "../../engine/journal.ts";
import type { Auth } from "../../platform/context.ts";
import { withTenant } from "../../platform/tenant.ts";
import type { Inbox, Incoming } from "../inbox.ts";

const MAX_CHARACTERS = 20_000;

/** The effect that moves messages from the inbox to the reply, in the commit that journals them. */
export interface Steered {
  type: "steered";
  count: number;
}

/** Takes the messages at the head of the inbox that can join a turn. The rest keep their order, and get their own. */
export function takeSteering(inbox: Inbox, auth: Auth): Decision | undefined {
  const messages = [];
  for (const incoming of inbox.peek()) {
    if (!canJoin(incoming, auth)) break;
    messages.push({ role: "user", parts: incoming.message.parts });
  }
  const message: Steered = { type: "steered", count: messages.length };
  return messages.length > 0 ? { value: messages, effects: [{ to: SELF, message }] } : undefined;
}

/**
 * A turn's tools act with the `auth` that began it, so nobody else may steer it. A file or a long text waits for a turn
 * of its own, since a steering message is stored inside the reply.
 */
function canJoin({ message: { parts }, replyId, sender, waiter }: Incoming, auth: Auth): boolean {
  const length = parts.reduce((total, part) => total + (part.type === "text" ? part.text.length : Number.NaN), 0);
  return (
    replyId !== null &&
    !waiter &&
    isDeepEqualData(withTenant(sender.auth, sender.auth.tenant ?? auth.tenant), auth) &&
    length <= MAX_CHARACTERS
  );
}
