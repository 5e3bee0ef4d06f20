import { once } from "node:events";
import { replyOf } from "./model.ts";

// The clients only parse JSON. The AI SDK's own validate every chunk, which would slow the side that sends more chunks.

/** Each takes a whole history, as the stock transports send it, and calls back with every chunk of the reply. */
export const transports = {
  bare: ({ url }) => ({ send: (messages, onChunk) => sse(`${url}/bare`, {}, { messages }, onChunk) }),

  sse: ({ url, token, id }) => ({
    send: (messages, onChunk) =>
      sse(`${url}/v1/agents/bench/chat`, { authorization: `Bearer ${token}` }, { id, messages }, onChunk),
  }),

  websocket({ url, token, id, agent = "bench" }) {
    let socket;
    return {
      close: () => socket.close(),
      async send(messages, onChunk) {
        if (!socket) {
          socket = new WebSocket(`${url.replace("http", "ws")}/v1/agents/${agent}/chat/${id}/ws?token=${token}`);
          await once(socket, "open");
        }
        socket.send(JSON.stringify({ type: "send", requestId: crypto.randomUUID(), messages }));
        await new Promise((resolve, reject) => {
          socket.onmessage = ({ data }) => {
            const frame = JSON.parse(data);
            if (frame.type === "chunk") onChunk(frame.chunk);
            if (frame.type === "end") resolve();
            if (frame.type === "error") reject(new Error(frame.errorText));
          };
        });
      },
    };
  },
};

async function sse(url, headers, body, onChunk) {
  const response = await fetch(url, {
    method: "POST",
    headers: { "content-type": "application/json", ...headers },
    body: JSON.stringify(body),
  });
  let rest = "";
  for await (const text of response.body.pipeThrough(new TextDecoderStream())) {
    const events = (rest + text).split("\n\n");
    rest = events.pop();
    for (const event of events) if (event.startsWith("data: {")) onChunk(JSON.parse(event.slice(6)));
  }
}

/** A chat that times its turns, and checks every reply. */
export function conversation(transport) {
  const messages = [];
  const message = (role, text) => ({ id: crypto.randomUUID(), role, parts: [{ type: "text", text }] });
  return {
    close: () => transport.close?.(),
    async turn(tokens) {
      messages.push(message("user", String(tokens)));
      let text = "";
      let firstChunkMs;
      const start = performance.now();
      await transport.send(messages, (chunk) => {
        if (chunk.type !== "text-delta") return;
        firstChunkMs ??= performance.now() - start;
        text += chunk.delta;
      });
      const tokensPerSecond = (tokens / (performance.now() - start)) * 1000;
      if (text !== replyOf(tokens).join("")) throw new Error(`Wrong reply: ${text.slice(0, 200)}`);
      messages.push(message("assistant", text));
      return { firstChunkMs, tokensPerSecond };
    },
  };
}
