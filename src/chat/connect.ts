import { UI_MESSAGE_STREAM_HEADERS } from "ai";
import { StintError } from "../engine/stint-error.ts";
import { namespace } from "../platform/calls.ts";
import { clock } from "../platform/clock.ts";
import type { Frame, Visitor } from "./audience.ts";
import { VISITOR_HEADER } from "./object.ts";

/** Proxies close a response that stays silent, as one does while its turn waits on a subtask. */
const KEEP_ALIVE_MS = 20_000;
const LOST = "The connection to the chat was lost. The reply goes on without it: resume the stream.";

/** The chat's answer to an upgrade: a socket, or a refusal to pass on. */
export async function connect(visitor: Visitor): Promise<Response> {
  const headers = { upgrade: "websocket", [VISITOR_HEADER]: encodeURIComponent(JSON.stringify(visitor)) };
  const chats = namespace("StintChat");
  const attempt = () => chats.getByName(visitor.chatId).fetch("https://chat/", { headers });
  return attempt()
    .catch((error) => (error.overloaded ? Promise.reject(error) : attempt()))
    .catch((cause) => {
      throw new StintError("unavailable", "The chat is restarting or overloaded. Try again shortly.", { cause });
    });
}

/**
 * Serves one request of the socket protocol as server-sent events. The response is held here, in the Worker:
 * held in the chat's object, it would keep the object awake, and billed, for as long as the turn waits.
 */
export async function streamEvents(visitor: Visitor, request: object): Promise<Response> {
  const upgraded = await connect(visitor);
  const socket = upgraded.webSocket;
  if (!socket) return upgraded;

  const response = Promise.withResolvers<Response>();
  const { readable, writable } = new IdentityTransformStream();
  const writer = writable.getWriter();
  const encoder = new TextEncoder();
  let cancelKeepAlive = () => {};
  let open = true;

  const hangUp = () => {
    open = false;
    cancelKeepAlive();
    try {
      socket.close(1000);
    } catch {} // already closed
  };
  const write = (text: string) => void writer.write(encoder.encode(text)).catch(hangUp);
  const keepAlive = () => {
    cancelKeepAlive = clock.after(KEEP_ALIVE_MS, () => {
      write(": keep-alive\n\n");
      keepAlive();
    });
  };
  const end = (error?: StintError) => {
    if (!open) return;
    // Before the acknowledgement, a refusal is the response. After it, it is the last event.
    response.reject(error);
    write(`${error ? event({ type: "error", errorText: error.message }) : ""}data: [DONE]\n\n`);
    writer.close().catch(() => {});
    hangUp();
  };

  socket.accept();
  socket.addEventListener("message", ({ data }) => {
    const frame: Frame = JSON.parse(data as string);
    if (frame.type === "chunk") return write(event(frame.chunk));
    if (frame.type === "start") {
      keepAlive();
      return response.resolve(new Response(readable, { headers: UI_MESSAGE_STREAM_HEADERS }));
    }
    if (frame.type === "no-active") response.resolve(new Response(null, { status: 204 }));
    end(frame.type === "error" ? new StintError(frame.code ?? "internal_error", frame.errorText ?? "") : undefined);
  });
  socket.addEventListener("close", () => end(new StintError("unavailable", LOST)));
  socket.addEventListener("error", () => end(new StintError("unavailable", LOST)));
  socket.send(JSON.stringify({ requestId: "sse", ...request }));
  return response.promise;
}

function event(chunk: object): string {
  return `data: ${JSON.stringify(chunk)}\n\n`;
}
