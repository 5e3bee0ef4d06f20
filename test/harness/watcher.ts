import { expect, vi } from "vitest";
import { rawSocket } from "./socket.ts";

/** A socket that watches a chat, and keeps its own copy from the frames alone. */
export async function watching(app, chat, agent, limit) {
  const socket = await rawSocket(app, chat, agent);
  await socket.ask({ type: "watch", requestId: "watch", limit });
  const copy = () => socket.frames.filter(({ requestId }) => requestId === "watch").reduce(apply, {});
  return {
    ...socket,
    copy,
    /** Waits for the copy to be what a reload would give. */
    async agrees() {
      const reloaded = async () => {
        const { data, queued } = await app.get(`${chat.path}/messages`);
        return { messages: data, queued, chat: await chat.read() };
      };
      await vi.waitFor(
        async () => {
          const stored = await reloaded();
          const { messages, queued, chat } = copy();
          expect({ messages, queued, chat }).toEqual(stored);
        },
        { timeout: 30_000 },
      );
      return copy();
    },
  };
}

function apply(copy, { changes = [], ...frame }) {
  let { messages, queued } = { ...copy, ...frame };
  for (const { op, message, appended, id, afterId } of changes) {
    const index = messages.findIndex((other) => other.id === (message?.id ?? afterId));
    if (op === "put")
      messages = index >= 0 ? messages.with(index, message) : appended ? [...messages, message] : messages;
    if (op === "remove") messages = messages.filter((other) => other.id !== id);
    if (op === "truncate") messages = messages.slice(0, index + 1);
    if (op === "queue") queued = [...queued, message];
    if (op === "unqueue") queued = queued.filter((other) => other.id !== id);
  }
  return { ...copy, ...frame, messages, queued };
}
