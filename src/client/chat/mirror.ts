import type { UIMessage } from "ai";
import type { Change, Snapshot, Update } from "./frames.ts";

/** The chat as the server has it, from some message to the newest. */
export type Mirror = Snapshot;

export const EMPTY: Mirror = {
  chat: null,
  responding: null,
  error: null,
  clientCalls: [],
  working: null,
  messages: [],
  nextCursor: null,
  queued: [],
};

/** Undefined if the update reaches back past what is held, so that only a new snapshot will do. */
export function applyUpdate(
  mirror: Mirror,
  { chat, responding, error, clientCalls, working, changes }: Update,
): Mirror | undefined {
  let next: Mirror | undefined = { ...mirror, chat, responding, error, clientCalls, working };
  for (const change of changes) next &&= applyChange(next, change);
  return next?.messages.length === 0 && next.nextCursor !== null ? undefined : next;
}

function applyChange(mirror: Mirror, change: Change): Mirror | undefined {
  const { messages, queued } = mirror;
  switch (change.op) {
    case "put":
      return { ...mirror, messages: put(messages, change.message, change.appended) };
    case "remove":
      return { ...mirror, messages: messages.filter(({ id }) => id !== change.id) };
    case "truncate": {
      if (change.afterId === null) return { ...mirror, messages: [], nextCursor: null };
      const index = messages.findIndex(({ id }) => id === change.afterId);
      return index === -1 ? undefined : { ...mirror, messages: messages.slice(0, index + 1) };
    }
    case "queue":
      return { ...mirror, queued: put(queued, change.message, true) };
    case "unqueue":
      return { ...mirror, queued: queued.filter(({ id }) => id !== change.id) };
    default:
      return undefined; // from a newer server
  }
}

export function put(messages: UIMessage[], message: UIMessage, append: boolean): UIMessage[] {
  const index = messages.findLastIndex(({ id }) => id === message.id);
  if (index !== -1) return messages.with(index, message);
  return append ? [...messages, message] : messages;
}

/** Whether an update changes anything among the messages that are not held. */
export function touchesOlder({ messages }: Mirror, { changes }: Update): boolean {
  const isOlder = (id: string) => !messages.some((message) => message.id === id);
  return changes.some((change) =>
    change.op === "put" ? !change.appended && isOlder(change.message.id) : change.op === "remove" && isOlder(change.id),
  );
}

/** The reply in flight or, if there is none, the last message. It changes whenever a new turn begins. */
export function latestId({ responding, messages }: Mirror): string | undefined {
  return responding ?? messages.at(-1)?.id;
}
