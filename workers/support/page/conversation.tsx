import type { UIMessage } from "ai";
import { useState } from "react";
import { Message } from "./message.tsx";
import { stopReply } from "./server.ts";
import { useSupportChat } from "./use-support-chat.ts";

const SUGGESTIONS = ["Please refund order 1042", "Where is order 1043?", "Research the returns policy"];

export function Conversation({ chatId, history }: { chatId: string; history: UIMessage[] }) {
  const chat = useSupportChat(chatId, history);
  const { messages, status, error, reconnecting } = chat;
  const [draft, setDraft] = useState("");
  const busy = status === "submitted" || status === "streaming";
  const canSend = !busy && !reconnecting;

  function send(text: string) {
    if (!canSend || !text.trim()) return;
    setDraft("");
    void chat.sendMessage({ text });
  }

  return (
    <>
      <main>
        <div className="log" role="log">
          {messages.length === 0 && (
            <div className="welcome">
              <h2>How can we help?</h2>
              <p>Reload the page or kill the server at any moment. The reply carries on where it was.</p>
            </div>
          )}
          {messages.map((message) => (
            <Message
              key={message.id}
              message={message}
              answer={message === messages.at(-1) ? chat.addToolApprovalResponse : undefined}
            />
          ))}
          {status === "submitted" && <p className="notice">Thinking…</p>}
          {reconnecting && <p className="notice">Connection lost. Reconnecting…</p>}
          {error && !reconnecting && (
            <p className="notice error" role="alert">
              {error.message}
            </p>
          )}
        </div>
      </main>

      <div className="suggestions">
        {SUGGESTIONS.map((text) => (
          <button key={text} type="button" disabled={!canSend} onClick={() => send(text)}>
            {text}
          </button>
        ))}
      </div>
      <form
        onSubmit={(event) => {
          event.preventDefault();
          send(draft);
        }}
      >
        <input
          aria-label="Message"
          placeholder="Write a message"
          value={draft}
          onChange={(event) => setDraft(event.target.value)}
        />
        {busy ? (
          <button key="stop" type="button" onClick={() => stopReply(chatId)}>
            Stop
          </button>
        ) : (
          <button key="send" type="submit" className="primary" disabled={!canSend || !draft.trim()}>
            Send
          </button>
        )}
      </form>
    </>
  );
}
