import { useState } from "react";
import { StintClientError } from "stint/client";
import { type StintChat, useStintChat } from "stint/react";
import { useRatings } from "./feedback.tsx";
import { useFollow } from "./follow.ts";
import { Message, textOf } from "./message.tsx";
import { addressOf, company, token } from "./server.ts";
import { Unsent } from "./unsent.tsx";

const SUGGESTIONS = [
  "Please refund order 1042",
  "Refund order 1043",
  "Redirect order 1043 to my office",
  "Research the returns policy",
];

const WORKING = {
  thinking: "Thinking…",
  tool: "Still working on it…",
  retry: "That did not work. Trying again…",
  waiting: "Still working on it…",
  queued: "Waiting for the reply before this one…",
};

export function Conversation({ chatId }: { chatId: string }) {
  const chat = useStintChat({ agent: "support", chatId, token, pageSize: 20 });
  const { status, working, error, connection } = chat;
  const ratingOf = useRatings(chatId, Boolean(chat.chat));
  const { box, behind, toEnd } = useFollow(Boolean(chat.chat?.pendingApprovals.length));

  const delayed = connection === "reconnecting" ? chat.sending : [];
  const messages = chat.messages.filter((message) => !delayed.includes(message));
  const queued = chat.queued.filter((message) => !delayed.includes(message));

  if (connection === "closed") {
    const erased = error instanceof StintClientError && error.code === "chat_erased";
    return (
      <main {...box}>
        <div className="log">
          <p className="notice error refused" role="alert">
            {erased ? "This chat was deleted." : `This chat could not be opened. ${error?.message}`}{" "}
            <a href={addressOf(company)}>Start a new chat</a>
          </p>
          <Unsent chat={chat} delayed={[]} />
        </div>
      </main>
    );
  }

  const busy = status === "submitted" || status === "streaming";
  const idle = !busy && chat.chat?.status === "idle";
  return (
    <>
      <main {...box}>
        <div className="log" role="log">
          {chat.hasOlder && (
            <button type="button" className="link older" disabled={chat.loadingOlder} onClick={chat.loadOlder}>
              Show earlier messages
            </button>
          )}
          {chat.loaded && messages.length === 0 && (
            <div className="welcome">
              <h2>How can we help?</h2>
              <p>Open this page in a second tab, reload it, or kill the server. The reply carries on where it was.</p>
            </div>
          )}
          {messages.map((message) => (
            <Message
              key={message.id}
              message={message}
              chat={chat}
              editable={idle}
              rated={idle || message !== messages.at(-1) ? ratingOf(message.id) : undefined}
            />
          ))}
          {(working || status === "submitted") && connection !== "reconnecting" && (
            <p className="notice" role="status">
              {WORKING[working?.reason ?? "thinking"]}
            </p>
          )}
          {idle && messages.some(({ role }) => role === "user") && (
            <div className="actions">
              <button type="button" className="link" onClick={chat.regenerate}>
                Regenerate
              </button>
              <button type="button" className="link" onClick={chat.undo}>
                Undo
              </button>
            </div>
          )}
          {queued.map((message) => (
            <article key={message.id} className="message user waiting" aria-label="Queued">
              <p className="bubble">{textOf(message)}</p>
              <span className="notice">Queued</span>
            </article>
          ))}
          <Unsent chat={chat} delayed={delayed} />
          {connection === "reconnecting" && <p className="notice">Connection lost. Reconnecting…</p>}
          {error && (
            <p className="notice error" role="alert">
              {error.message}
            </p>
          )}
        </div>
        {behind && (
          <div className="more">
            <button type="button" onClick={toEnd}>
              More below
            </button>
          </div>
        )}
      </main>
      <Composer chat={chat} busy={busy} />
    </>
  );
}

function Composer({ chat, busy }: { chat: StintChat; busy: boolean }) {
  const [draft, setDraft] = useState("");
  return (
    <>
      <div className="suggestions">
        {SUGGESTIONS.map((text) => (
          <button key={text} type="button" onClick={() => chat.sendMessage({ text })}>
            {text}
          </button>
        ))}
      </div>
      <form
        onSubmit={(event) => {
          event.preventDefault();
          void chat.sendMessage({ text: draft });
          setDraft("");
        }}
      >
        <input
          aria-label="Message"
          placeholder="Write a message"
          value={draft}
          onChange={(event) => setDraft(event.target.value)}
        />
        {busy && (
          <button type="button" onClick={chat.stop}>
            Stop
          </button>
        )}
        <button type="submit" className="primary" disabled={!draft.trim()}>
          Send
        </button>
      </form>
    </>
  );
}
