import type { UIMessage } from "ai";

export interface Action {
  type: string;
  [field: string]: unknown;
}

const LAST_SEEN = new Map([
  ["undo", "messageId"],
  ["regenerate", "messageId"],
  ["edit", "lastMessageId"],
]);

/** Sends an action. A built-in one names the last of `messages`, so that it is refused if the chat has changed since. */
export async function actOn<T>(
  messages: UIMessage[],
  action: Action,
  send: (action: Action) => Promise<T>,
): Promise<T> {
  const field = LAST_SEEN.get(action.type);
  const last = messages.at(-1);
  if (!field || !last || action[field] !== undefined) return send(action);
  try {
    return await send({ ...action, [field]: last.id });
  } catch (error) {
    // A post that has outlasted one undo cannot stand for another, which names the reply before it.
    const asked = messages.findLastIndex(({ role }) => role === "user");
    const reply = asked === -1 ? undefined : messages[asked + 1];
    if (action.type !== "undo" || !reply || reply === last || Object(error).code !== "message_conflict") throw error;
    return send({ ...action, messageId: reply.id });
  }
}
