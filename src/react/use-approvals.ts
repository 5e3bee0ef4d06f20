import { useEffect, useMemo, useSyncExternalStore } from "react";
import type { ClientOptions } from "../client/http.ts";
import { Inbox, type InboxView } from "../client/inbox.ts";
import { useHttp } from "./use-http.ts";

const REFRESH_MS = 3000;

export interface ApprovalsState extends InboxView, Pick<Inbox, "answer" | "clearAnswered" | "refresh"> {}

/** A manager's inbox, for a token with the `approve` scope. It refreshes while the page is visible. */
export function useApprovals(options: ClientOptions): ApprovalsState {
  const { http, fixedToken } = useHttp(options, undefined);
  // biome-ignore lint/correctness/useExhaustiveDependencies: another token may be another person's
  const inbox = useMemo(() => new Inbox(http), [http, fixedToken]);

  useEffect(() => {
    let refreshing = false;
    const refresh = async () => {
      if (refreshing || globalThis.document?.hidden) return;
      refreshing = true;
      await inbox.refresh();
      refreshing = false;
    };
    void refresh();
    const timer = setInterval(refresh, REFRESH_MS);
    globalThis.document?.addEventListener("visibilitychange", refresh);
    return () => {
      clearInterval(timer);
      globalThis.document?.removeEventListener("visibilitychange", refresh);
    };
  }, [inbox]);

  const { answer, clearAnswered, refresh, subscribe, view } = inbox;
  return { ...useSyncExternalStore(subscribe, view, view), answer, clearAnswered, refresh };
}
