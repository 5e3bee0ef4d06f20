import type { UIMessage } from "ai";
import { useEffect, useMemo } from "react";
import { api } from "../api/client.ts";
import { LIVE, useList } from "../api/queries.ts";

export type Turn = Awaited<ReturnType<typeof api.chats.cost>>["data"][number];

/** The cost of each turn by its message's id, read back as far as the message at `oldestShown`. */
export function useTurns(chatId: string, messages: UIMessage[], oldestShown: number): Map<string, Turn> {
  const { data, error, hasMore, loadingMore, loadMore } = useList(
    ["turns", chatId],
    (cursor) => api.chats.cost(chatId, { cursor, limit: 100 }),
    // A new chat does not exist until the server has taken its first message.
    { every: LIVE, enabled: messages.some(({ role }) => role === "assistant") },
  );
  const turns = useMemo(() => new Map(data?.map((turn) => [turn.turnId, turn])), [data]);
  const reached = useMemo(() => messages.findIndex(({ id }) => turns.has(id)), [messages, turns]);
  const behind = hasMore && !loadingMore && !error && (reached < 0 || oldestShown < reached - 1);
  useEffect(() => {
    if (behind) loadMore();
  }, [behind, loadMore]);
  return turns;
}
