// The chats of `bench:scale`, driven from outside as clients would. test/chat/growth.test.ts and test/app/slow-clients.test.ts run them too.
import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { request } from "node:http";
import { historyOf, message } from "./conversation.ts";

export const CHAT_WORKER = "bench/workers/chat-scale.ts";

export async function call({ url, key }, path, body) {
  const headers = { authorization: `Bearer ${key}`, "content-type": "application/json" };
  const response = await fetch(url + path, { headers, ...(body && { method: "POST", body: JSON.stringify(body) }) });
  const text = await response.text();
  assert(response.ok, text);
  return text;
}

async function turn(app, agent, sent, id = crypto.randomUUID()) {
  const events = await call(app, `/v1/agents/${agent}/chat`, { id, messages: [sent] });
  assert.match(events.slice(-200), /"finishReason":"stop"/);
  return events;
}

/** A frame from a client, masked with zeros. */
function frameOf(value) {
  const text = Buffer.from(JSON.stringify(value));
  return Buffer.concat([Buffer.from([0x81, 0x80 + text.length, 0, 0, 0, 0]), text]);
}

/** Connects to `<path>/<events>` or `<path>/ws`, and gives the connection without reading from it. */
export async function connectUnread({ url, key }, path, transport, { events, frame }) {
  const authorization = `Bearer ${key}`;
  if (transport === "sse") {
    const [response] = await once(
      request(`${url}${path}/${events}`, { agent: false, headers: { authorization } }).end(),
      "response",
    );
    assert.equal(response.statusCode, 200);
    return response.on("error", () => {});
  }
  const upgrade = { connection: "upgrade", upgrade: "websocket", "sec-websocket-version": "13" };
  const headers = { authorization, ...upgrade, "sec-websocket-key": randomBytes(16).toString("base64") };
  const [, socket, head] = await once(request(`${url}${path}/ws`, { agent: false, headers }).end(), "upgrade");
  socket.pause().unshift(head);
  if (frame) socket.write(frameOf(frame));
  await once(socket, "readable");
  return socket.on("error", () => {});
}

/** Has twenty clients follow a reply and never read it, while its sender reads it all. Gives their connections. */
export async function replyUnread(app, id, kilobytes, transport) {
  const response = await fetch(`${app.url}/v1/agents/long/chat`, {
    method: "POST",
    headers: { authorization: `Bearer ${app.key}`, "content-type": "application/json" },
    body: JSON.stringify({ id, messages: [message("user", String(kilobytes))] }),
  });
  const resuming = { events: "stream", frame: { type: "resume", requestId: "r" } };
  const joining = Array.from({ length: 20 }, () =>
    connectUnread(app, `/v1/agents/long/chat/${id}`, transport, resuming),
  );
  const [events, ...clients] = await Promise.all([response.text(), ...joining]);
  assert(events.length > kilobytes * 1000 && events.includes('"finishReason":"stop"'));
  return clients;
}

const imported = (agent) => ({
  async prepare(app, size) {
    await turn(app, agent, message("user", "Hello"));
    const { id } = JSON.parse(await call(app, "/v1/chats", { agent }));
    await call(app, `/v1/chats/${id}/transcript`, { messages: historyOf(size) });
    return id;
  },
  run: (app, _size, id) => turn(app, agent, message("user", "Hello"), id),
});

const unread = (transport) => ({ run: (app, size) => replyUnread(app, "unread", size, transport) });

/** Each has what it is, its smaller N, and `run`. What `prepare` does is not measured, and `run` gets its result. */
export const CHAT_JOBS = {
  "tool-steps": {
    title: "A chat's turn of N tool steps, 20 KB each",
    size: 10,
    prepare: (app) => turn(app, "tools", message("user", "2")),
    async run(app, size) {
      const events = await turn(app, "tools", message("user", String(size)));
      assert.equal(events.match(/"tool-output-available"/g).length, size);
    },
  },
  "bare-tool-steps": {
    title: "That, in the plain AI SDK",
    size: 10,
    prepare: (app) => call(app, "/bare/2"),
    run: (app, size) => call(app, `/bare/${size}`),
  },
  imported: { title: "The first turn of an imported chat of N messages", size: 1000, ...imported("brief") },
  "imported-compacting": { title: "The same, with compaction", size: 1000, ...imported("compacting") },
  photos: {
    title: "N chats that each get three 3 MB photos",
    size: 3,
    async run(app, size) {
      const photo = {
        type: "file",
        mediaType: "image/png",
        url: `data:image/png;base64,${randomBytes(3e6).toString("base64")}`,
      };
      const ids = Array.from({ length: size }, () => crypto.randomUUID());
      for (const id of ids)
        for (const name of ["a", "b", "c"]) await turn(app, "brief", { id: name, role: "user", parts: [photo] }, id);
      return ids;
    },
  },
  "unread-sockets": { title: "Twenty sockets that never read a reply of N KB", size: 1000, ...unread("websocket") },
  "unread-sse": { title: "The same, over SSE", size: 1000, ...unread("sse") },
};
