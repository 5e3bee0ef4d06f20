import { MutationCache, QueryCache, QueryClient, useInfiniteQuery, useMutation, useQuery } from "@tanstack/react-query";
import { useEffect, useMemo } from "react";
import { toast } from "../ui/toasts.tsx";
import { api, StintClientError } from "./client.ts";
import type { Query } from "./types.ts";

/** How often what is on the screen is read again. A hidden tab reads nothing. */
export const LIVE = 3000;
export const SLOW = 30_000;
/** Lists come from the trace store, which hears of a change a moment later. */
const STORE_LAG_MS = 1200;
export const MAX_AT_ONCE = 50_000;

export const isSignedOut = (error: unknown) => error instanceof StintClientError && error.status === 401;

function onError(error: Error): void {
  if (isSignedOut(error)) queryClient.setQueryData(["viewer"], null);
}

export const queryClient = new QueryClient({
  queryCache: new QueryCache({ onError }),
  mutationCache: new MutationCache({ onError }),
  // The client retries what is worth retrying, and says when there is no connection.
  defaultOptions: { queries: { retry: false, networkMode: "always" }, mutations: { networkMode: "always" } },
});

interface Reading {
  every?: number | false;
  enabled?: boolean;
}

export function useRead<Data>(key: unknown[], read: () => Promise<Data>, { every, enabled }: Reading = {}) {
  return useQuery({ queryKey: key, queryFn: () => read(), refetchInterval: every, enabled });
}

export type List<Item> = ReturnType<typeof useList<Item>>;

/** The pages read so far, as one list. With `all`, it reads on by itself, up to `MAX_AT_ONCE`. */
export function useList<Item>(
  key: unknown[],
  read: (cursor: string | undefined) => Promise<{ data: Item[]; nextCursor: string | null }>,
  { every, enabled, all }: Reading & { all?: boolean } = {},
) {
  const query = useInfiniteQuery({
    queryKey: ["list", ...key],
    queryFn: ({ pageParam }) => read(pageParam),
    initialPageParam: undefined as string | undefined,
    getNextPageParam: (page) => page.nextCursor,
    // Every page is read again, so a longer list is read less often.
    refetchInterval: ({ state }) => every && every * (state.data?.pages.length ?? 1),
    enabled,
  });
  const { error, refetch, hasNextPage, isFetching, isFetchingNextPage, fetchNextPage } = query;
  const data = useMemo(() => query.data?.pages.flatMap((page) => page.data), [query.data]);
  useEffect(() => {
    if (all && data && data.length < MAX_AT_ONCE && hasNextPage && !isFetching && !error) fetchNextPage();
  }, [all, data, hasNextPage, isFetching, error, fetchNextPage]);
  return { data, error, refetch, hasMore: hasNextPage, loadingMore: isFetchingNextPage, loadMore: fetchNextPage };
}

export function useTraceQuery(question: Query, reading: Reading = { every: SLOW }) {
  return useRead(["query", question], () => api.traces.query(question), reading);
}

export const useTasks = () => useRead(["tasks"], async () => (await api.tasks.list()).data);
export const useAgents = () => useRead(["agents"], async () => (await api.agents.list()).data);

/** A change. Afterwards everything on the screen is read again, and `done` is announced. */
export function useChange<Input = void>(change: (input: Input) => Promise<unknown>, done?: string) {
  return useMutation({
    mutationFn: async (input: Input) => change(input),
    onSuccess() {
      if (done) toast(done);
      queryClient.invalidateQueries();
      setTimeout(() => queryClient.invalidateQueries(), STORE_LAG_MS);
    },
  });
}
