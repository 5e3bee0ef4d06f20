import { useVirtualizer } from "@tanstack/react-virtual";
import type { UIMessage } from "ai";
import { type ReactNode, useCallback, useEffect, useLayoutEffect, useMemo, useRef } from "react";
import type { StintChat } from "stint/react";
import { StintClientError } from "../api/client.ts";
import { Loading, Notice } from "../ui/states.tsx";
import { Message } from "./message.tsx";
import { useTurns } from "./turns.ts";

export const CHAT_OPTIONS = { pageSize: 200, throttle: 50 };

/** Older messages are fetched once the first of those loaded is this few rows away. */
const LOAD_WITHIN = 30;
const TYPICAL_PX = 90;

const WORKING = {
  thinking: "The agent is thinking.",
  tool: "Running:",
  retry: "An attempt failed, and will be retried.",
  waiting: "The agent is waiting.",
  queued: "Queued.",
};

const isFailedTurn = (error: Error) => error instanceof StintClientError && error.code === "turn_failed";

interface TranscriptProps {
  chat: StintChat;
  chatId: string;
  empty: ReactNode;
}

export function Transcript({ chat, chatId, empty }: TranscriptProps) {
  const { error, connection, loaded, messages, working } = chat;
  return (
    <>
      {connection === "reconnecting" && <Notice tone="warn">The connection was lost. Reconnecting…</Notice>}
      {messages.length > 0 ? (
        <Messages chat={chat} chatId={chatId} />
      ) : (
        <div className="transcript">{loaded ? empty : !error && <Loading />}</div>
      )}
      {working && (
        <Notice tone="info">
          {WORKING[working.reason]} {working.tools.join(", ")}
        </Notice>
      )}
      {error && (
        <Notice tone="bad">{isFailedTurn(error) ? "The last turn failed. Its trace says why." : error.message}</Notice>
      )}
    </>
  );
}

/** Renders only the messages in view. It keeps its place as older ones load, and follows a reply from the end. */
function Messages({ chat, chatId }: Omit<TranscriptProps, "empty">) {
  const { messages, queued, status, hasOlder, loadingOlder, loadOlder, error } = chat;
  const all = useMemo(() => [...messages, ...queued], [messages, queued]);
  const scroller = useRef<HTMLDivElement>(null);
  const virtual = useVirtualizer({
    count: all.length,
    getScrollElement: () => scroller.current,
    getItemKey: useCallback((index: number) => (all[index] as UIMessage).id, [all]),
    estimateSize: () => TYPICAL_PX,
    initialOffset: () => all.length * TYPICAL_PX,
    overscan: 4,
    paddingStart: 12,
    paddingEnd: 12,
    anchorTo: "end",
    followOnAppend: true,
    scrollEndThreshold: 80,
  });
  useLayoutEffect(() => virtual.scrollToEnd(), [virtual]);

  const items = virtual.getVirtualItems();
  const nearStart = (items[0]?.index ?? LOAD_WITHIN) < LOAD_WITHIN;
  const refused = !!error && !isFailedTurn(error);
  useEffect(() => {
    if (nearStart && hasOlder && !loadingOlder && !refused) loadOlder();
  }, [nearStart, hasOlder, loadingOlder, refused, loadOlder]);

  const turns = useTurns(chatId, messages, items[0]?.index ?? messages.length);
  const replying = status === "streaming" || status === "submitted";
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: so that a keyboard can scroll it
    <section ref={scroller} className="transcript" aria-label="Transcript" tabIndex={0}>
      <div style={{ height: virtual.getTotalSize() }}>
        {items.map(({ key, index, start }) => {
          const message = all[index] as UIMessage;
          const isLatest = index === messages.length - 1;
          return (
            <div
              key={key}
              ref={virtual.measureElement}
              data-index={index}
              style={{ transform: `translateY(${start}px)` }}
            >
              <Message
                chatId={chatId}
                message={message}
                turn={turns.get(message.id)}
                state={index >= messages.length ? "queued" : isLatest && replying ? "replying" : undefined}
              />
            </div>
          );
        })}
      </div>
    </section>
  );
}
