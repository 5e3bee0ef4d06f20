import type { UIMessage } from "ai";
import { currentContext } from "../../engine/scope.ts";
import { newId } from "../../engine/step.ts";
import { StintError } from "../../engine/stint-error.ts";
import { type NewMessage, toMessage } from "../message/given.ts";
import { unknownMessage } from "./changes.ts";
import type { Draft } from "./draft.ts";

declare module "../../engine/scope.ts" {
  interface WorkContext {
    /** In an agent's `run`: the messages that it was given. */
    history?: () => UIMessage[];
    /** In `onAction`: the changes that it has made so far. */
    draft?: Draft;
  }
}

function draft(method: string): Draft {
  const draft = currentContext()?.draft;
  if (draft) return draft;
  const message = `chat.history.${method}() only works in onAction. From elsewhere, use chats.changeHistory() or chats.append().`;
  throw new StintError("invalid_call", message);
}

function all(): UIMessage[] {
  const messages = currentContext()?.draft?.all() ?? currentContext()?.history?.();
  if (messages) return structuredClone(messages);
  throw new StintError(
    "invalid_call",
    "chat.history only works in an agent's run, tools and onAction. From elsewhere, use chats.messages().",
  );
}

function append(given: NewMessage | UIMessage): UIMessage {
  const changing = draft("append");
  const message = toMessage(given, () => newId("msg", "history"));
  if (changing.get(message.id)) {
    throw new StintError("invalid_call", "The chat already has a message with that id. Use replace(), or a new id.");
  }
  changing.apply({ op: "put", message: structuredClone(message) });
  return message;
}

/** The current chat's transcript. In `onAction` it can be changed, and the changes are made together when that returns. */
export const history = {
  /** The newest messages, oldest first. In `run`, those that the agent was given. */
  all,

  get(id: string): UIMessage | undefined {
    const draft = currentContext()?.draft;
    return draft ? structuredClone(draft.get(id)) : all().find((message) => message.id === id);
  },

  append,

  /** Replaces the message that has this one's id. */
  replace(message: UIMessage): void {
    const changing = draft("replace");
    if (!changing.get(message?.id)) throw unknownMessage(message?.id);
    changing.apply({ op: "put", message: structuredClone(message) });
  },

  remove: (id: string): void => draft("remove").apply({ op: "remove", id }),

  /** Removes everything after that message. */
  rollbackTo: (id: string): void => draft("rollbackTo").apply({ op: "truncate", afterId: String(id) }),

  /** Replaces the transcript. If `all()` was called and could not give every message, the older ones stay. */
  set(messages: (NewMessage | UIMessage)[]): void {
    const changing = draft("set");
    changing.apply({ op: "truncate", afterId: changing.lastUnread() });
    for (const message of messages) append(message);
  },
};
