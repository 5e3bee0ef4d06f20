import { useEffect, useState } from "react";
import { createClient } from "stint/client";
import { token } from "./server.ts";

type Rating = "up" | "down";

const { chats } = createClient({ token });
const THUMBS = [
  { rating: "up", label: "Helpful" },
  { rating: "down", label: "Not helpful" },
] as const;

/** This visitor's ratings, by message. The server has them, so they outlast a reload. */
export function useRatings(chatId: string, exists: boolean) {
  const [ratings, setRatings] = useState<Record<string, Rating | null>>({});
  const [failed, setFailed] = useState<string>();
  useEffect(() => {
    if (!exists) return;
    chats.feedback(chatId).then(
      ({ data }) =>
        setRatings((newer) => ({
          ...Object.fromEntries(data.map(({ messageId, rating }) => [messageId, rating])),
          ...newer,
        })),
      () => {}, // the thumbs still work
    );
  }, [chatId, exists]);

  return (messageId: string) => ({
    chosen: ratings[messageId],
    failed: failed === messageId,
    async choose(rating: Rating) {
      setFailed(undefined);
      try {
        const saved = await (rating === ratings[messageId]
          ? chats.removeFeedback(chatId, messageId)
          : chats.setFeedback(chatId, messageId, { rating }));
        setRatings((before) => ({ ...before, [messageId]: saved.rating }));
      } catch {
        setFailed(messageId);
      }
    },
  });
}

export type Rated = ReturnType<ReturnType<typeof useRatings>>;

export function Thumbs({ chosen, failed, choose }: Rated) {
  return (
    <div className="actions thumbs">
      {THUMBS.map(({ rating, label }) => (
        <button
          key={rating}
          type="button"
          className={`link ${rating}`}
          title={label}
          aria-label={label}
          aria-pressed={chosen === rating}
          onClick={() => choose(rating)}
        >
          <svg viewBox="0 0 16 16" width="16" height="16" aria-hidden="true">
            <path d="M1.5 7h3v7h-3zM4.5 7l3-5.5c1.5 0 2 1 1.7 2.2L8.7 6h4.3c1 0 1.6.8 1.4 1.7l-1.1 5c-.2.8-.8 1.3-1.6 1.3H4.5" />
          </svg>
        </button>
      ))}
      {failed && <span className="error">Not saved</span>}
    </div>
  );
}
