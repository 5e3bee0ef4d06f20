import { audited, throughOutbox } from "../audit/record.ts";
import type { Audience } from "./audience.ts";
import type { Commands } from "./commands.ts";
import { agents, checkClientData } from "./definition.ts";
import type { ClientFrame } from "./frames.ts";
import { act } from "./history/actions.ts";
import type { Home } from "./home.ts";
import { messageNotFound, opening, resumable, send } from "./sends.ts";

/** Answers one frame. Access is checked each time: a token can expire, or the chat be created, while a socket is open. */
export async function serveFrame(
  { home, audience, commands }: { home: Home; audience: Audience; commands: Commands },
  socket: WebSocket,
  frame: ClientFrame,
): Promise<void> {
  const { requestId } = frame;
  if (frame.type === "abort") return audience.detach(socket, requestId);

  const { principal, agent } = audience.visitor(socket);
  const writing = frame.type === "send" || frame.type === "action";
  const answering = frame.type === "send" && frame.intent.type === "answer";
  const existing = home.admit(principal, answering ? "answer" : writing ? "write" : "read", agent);
  if (writing) commands.pace(principal);
  // After a crash, a returning client need not wait for the alarm.
  existing?.wake();

  switch (frame.type) {
    case "watch":
      await home.find(principal, "read", agent);
      return audience.watch(socket, requestId, frame.limit, home.news.snapshot(frame.limit));

    case "action": {
      const chat = (await home.find(principal, "write", agent)) ?? home.require(principal, "write");
      const change = { action: "chat.action", target: chat.state.id, details: { type: frame.request.action.type } };
      const acting = () => act(chat, principal, frame.request);
      const result = await audited(principal, change, acting, { write: throughOutbox(chat.host) });
      return audience.send(socket, { type: "result", requestId, result });
    }

    case "resume": {
      audience.requireRoom(socket);
      const messageId = existing && resumable(existing);
      if (!existing || !messageId) return audience.send(socket, { type: "no-active", requestId });
      return audience.open(socket, requestId, opening(existing, messageId));
    }

    case "send": {
      audience.requireRoom(socket);
      const { intent } = frame;
      if (intent.type === "answer") {
        if (!existing) throw messageNotFound(intent.copy.id);
        await send(existing, principal, intent);
        return audience.open(socket, requestId, opening(existing, intent.copy.id, intent.copy));
      }
      const clientData = await checkClientData(agents().get(agent), intent.clientData);
      const chat = await home.open(principal, agent);
      const messageId = await send(chat, principal, { ...intent, clientData });
      return audience.open(socket, requestId, messageId ? opening(chat, messageId) : { chunks: [] });
    }
  }
}
