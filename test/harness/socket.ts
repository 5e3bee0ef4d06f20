import { once } from "node:events";

/** A bare socket to a chat, for frames that no stock client would send. */
export async function rawSocket(app, { id, token, headers }, agent = "support") {
  const url = `${app.url.replace("http", "ws")}/v1/agents/${agent}/chat/${id}/ws`;
  const socket = new WebSocket(token ? `${url}?token=${token}` : url, { headers });
  const frames = [];
  socket.onmessage = ({ data }) => frames.push(JSON.parse(data));
  const closed = once(socket, "close").then(([{ code }]) => code);
  await new Promise((resolve, reject) => {
    socket.onopen = resolve;
    socket.onerror = () => reject(new Error("The upgrade was refused."));
  });
  return {
    frames,
    closed,
    close: () => socket.close(),
    send: (text) => socket.send(text),
    /** Resolves to the acknowledgement or the refusal. */
    async ask(frame) {
      const answers = () => frames.filter(({ type }) => !["chunk", "end", "update"].includes(type));
      const count = answers().length;
      socket.send(typeof frame === "string" ? frame : JSON.stringify({ requestId: "r", ...frame }));
      while (answers().length === count) await once(socket, "message");
      return answers()[count];
    },
  };
}
