// An app that can be given a history, and that says how many rows libSQL read for each request.
import { chat, createApp } from "stint";
import { chatPath } from "../src/traces/paths.ts";
import { readTrace } from "../src/traces/reading.ts";
import { writeEvents } from "../src/traces/writing.ts";
import { eventsOf } from "./history.ts";

export * from "stint/objects";

const app = createApp({ agents: [chat.agent({ id: "support", run() {} })] });

let rowsRead = 0;
const send = fetch;
globalThis.fetch = async (...args) => {
  const response = await send(...args);
  const text = await response.text();
  for (const [, count] of text.matchAll(/"rows_read":(\d+)/g)) rowsRead += Number(count);
  return new Response(text, response);
};

const own = {
  async "/history"(request) {
    const { from, to, now } = await request.json();
    const events = Array.from({ length: to - from }, (_, index) => eventsOf(to - index - 1, now)).flat();
    await writeEvents(events).catch(() => writeEvents(events)); // as an outbox would, if the store stalls
    return Response.json({});
  },
  // The route asks the chat's object first, and a made-up chat has none.
  "/trace": async () => Response.json(await readTrace(chatPath("chat-7"), { limit: 1000 })),
};

export default {
  async fetch(request, env, ctx) {
    rowsRead = 0;
    const { body, status } = await (own[new URL(request.url).pathname] ?? app.fetch)(request, env, ctx);
    return new Response(body, { status, headers: { "rows-read": rowsRead } });
  },
};
