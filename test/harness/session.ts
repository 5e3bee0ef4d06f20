import { Chat } from "@ai-sdk/react";
import { expect, onTestFinished, vi } from "vitest";
import { ChatSession } from "../../src/client/chat/session.ts";
import { Http } from "../../src/client/http.ts";
import { Network } from "./network.ts";
import { textOf, userMessage } from "./stock-client.ts";

/** What `useStintChat` holds in one tab, with no React to render it. */
export function openSession(
  app,
  chat,
  { token = chat.token, agent = "support", network = new Network(), ...given } = {},
) {
  const settings = { onError: vi.fn(), onFinish: vi.fn(), ...given };
  const http = new Http({ baseUrl: app.url, token, ...network.options });
  const session = new ChatSession(
    http,
    { agent, chatId: chat.id },
    () => settings,
    (init) => new Chat(init),
  );
  /** Everything that would have been rendered. */
  const views = [];
  const render = () => views.push(session.view);
  const unsubscribe = session.subscribe(render);
  session.builder["~registerMessagesCallback"](render);
  let release = session.hold();
  const leave = () => {
    unsubscribe();
    release();
    release = () => {};
  };
  onTestFinished(leave);

  const texts = () => session.view.messages.map(textOf);
  const until = (fields) => expect.poll(() => session.view).toMatchObject(fields);
  return Object.assign(session, {
    ...{ network, options: settings, views, leave, texts, until },
    say: (text) => session.send(userMessage(text)),
    shows: (...expected) => expect.poll(texts).toEqual(expected),
    async approval(count = 1) {
      await expect.poll(() => session.view.pendingApprovals).toHaveLength(count);
      return session.view.pendingApprovals[0];
    },
    /** Waits for it to show these texts and be at rest, and then requires exactly what a reload would show. */
    async settles(...expected) {
      await expect.poll(() => [texts(), session.view.status]).toEqual([expected, "ready"]);
      expect(session.view).toMatchObject({ queued: [], unsent: [], error: undefined });
      expect(session.view.messages).toEqual(await chat.messages());
    },
  });
}
