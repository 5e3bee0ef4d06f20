import { replyOf } from "./model.ts";

export const message = (role, text) => ({ id: crypto.randomUUID(), role, parts: [{ type: "text", text }] });

export const historyOf = (length) =>
  Array.from({ length }, (_, index) => message(index % 2 ? "assistant" : "user", replyOf(20).join("")));

/** A chat that times its turns. It checks every reply, and has the model check that it was given the whole history. */
export function conversation(transport) {
  const messages = [];
  return {
    close: () => transport.close?.(),
    /** `script` is for the model. `onText` is called with the reply so far. */
    async turn(tokens, { onText, ...script } = {}) {
      messages.push(message("user", JSON.stringify({ tokens, history: messages.length + 1, ...script })));
      let text = "";
      let firstChunkMs;
      const start = performance.now();
      await transport.send(messages, (chunk) => {
        if (chunk.type !== "text-delta") return;
        firstChunkMs ??= performance.now() - start;
        text += chunk.delta;
        onText?.(text);
      });
      const ms = performance.now() - start;
      if (text !== replyOf(tokens).join("")) throw new Error(`Wrong reply: ${JSON.stringify(text.slice(0, 200))}`);
      messages.push(message("assistant", text));
      return { firstChunkMs, ms };
    },
  };
}
