// These only parse JSON. The AI SDK's own clients validate every chunk, which would slow the side that sends more chunks.
import { once } from "node:events";

/** Each `send` takes the whole history, sends as little of it as its server needs, and calls back with every chunk. */
export const transports = {
  bare: ({ url }) => ({ send: (messages, onChunk) => sse(url, {}, { messages }, onChunk) }),

  sse: ({ url, token, id }) => ({
    send: (messages, onChunk) =>
      sse(
        `${url}/v1/agents/bench/chat`,
        { authorization: `Bearer ${token}` },
        { id, messages: messages.slice(-1) },
        onChunk,
      ),
  }),

  websocket: ({ url, token, id, agent = "bench" }) =>
    overSocket(`${url}/v1/agents/${agent}/chat/${id}/ws?token=${token}`, {
      request: (messages) => ({ type: "send", requestId: crypto.randomUUID(), messages }),
      read: ({ type, chunk, errorText }) => ({ chunk, done: type === "end", error: errorText }),
    }),

  agent: ({ url, id }) =>
    overSocket(`${url}/agents/chat/${id}`, {
      request: (messages) => ({
        type: "cf_agent_use_chat_request",
        id: crypto.randomUUID(),
        init: { method: "POST", body: JSON.stringify({ messages, trigger: "submit-message" }) },
      }),
      read: ({ type, body, done, error }) =>
        type !== "cf_agent_use_chat_response"
          ? {}
          : error
            ? { error: body }
            : { chunk: body && JSON.parse(body), done },
    }),
};

function overSocket(url, { request, read }) {
  let socket;
  return {
    close: () => socket?.close(),
    async send(messages, onChunk) {
      if (!socket) {
        socket = new WebSocket(url.replace("http", "ws"));
        await once(socket, "open");
      }
      socket.send(JSON.stringify(request(messages.slice(-1))));
      await new Promise((resolve, reject) => {
        socket.onclose = () => reject(new Error("The socket closed in the middle of a reply."));
        socket.onmessage = ({ data }) => {
          const { chunk, done, error } = read(JSON.parse(data));
          if (error) reject(new Error(error));
          if (chunk) onChunk(chunk);
          if (done) resolve();
        };
      });
    },
  };
}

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
