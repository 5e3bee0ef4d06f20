import { api } from "../api/client.ts";
import { LIVE, useRead } from "../api/queries.ts";

/** How many approvals wait, as text, or undefined if none do. */
export function usePendingCount(): string | undefined {
  const { data: page } = useRead(["pending approvals"], () => api.approvals.list({ limit: 20 }), { every: LIVE * 3 });
  return page?.data.length ? `${page.data.length}${page.nextCursor ? "+" : ""}` : undefined;
}
