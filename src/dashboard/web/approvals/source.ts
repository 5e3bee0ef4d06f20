import { useQuery } from "@tanstack/react-query";
import { api } from "../api/client.ts";
import { isMissing, LIVE } from "../api/queries.ts";
import type { Approval } from "../api/types.ts";
import { shortId } from "../lib/format.ts";

export const ANSWERED = ["approved", "denied", "expired", "superseded"] as const;
/** An outcome reaches the trace store within seconds, or never if its chat or run was erased. */
const MAX_LOOKS = 5;

/** A run that is retried may ask another question under the same id. */
export const keyOf = ({ id, requestedAt }: Approval) => `${id} ${requestedAt}`;

/** A list has the trace store's copy of the input, which may be cut or redacted. Its run or chat has what would execute. */
export async function readAtSource(approval: Approval): Promise<{ from?: string; exact?: Approval }> {
  const { chatId, runId } = approval;
  const among = (pending: Approval[]) => pending.find((other) => keyOf(other) === keyOf(approval));
  try {
    if (chatId) {
      const { pendingApprovals, agent, owner, title } = await api.chats.retrieve(chatId);
      return { from: [agent, owner, title].filter(Boolean).join(" · "), exact: among(pendingApprovals) };
    }
    const { pendingApprovals, taskIdentifier } = await api.runs.retrieve(runId as string);
    return { from: `${taskIdentifier} · ${shortId(runId as string)}`, exact: among(pendingApprovals) };
  } catch (error) {
    if (isMissing(error)) return {};
    throw error;
  }
}

async function findAnswered(approval: Approval): Promise<Approval | undefined> {
  const { chatId, runId } = approval;
  const place = runId ? { runId } : { chatId: chatId as string };
  const pages = await Promise.all(ANSWERED.map((status) => api.approvals.list({ ...place, status, limit: 100 })));
  return pages.flatMap(({ data }) => data).find((other) => keyOf(other) === keyOf(approval));
}

/** What became of one that has left a list. It may only have been pushed off the page, and still be `waiting`. */
export function useFate(approval: Approval, enabled: boolean) {
  return useQuery({
    queryKey: ["approval's fate", keyOf(approval)],
    async queryFn() {
      const waiting = (await readAtSource(approval)).exact !== undefined;
      return { waiting, answered: waiting ? undefined : await findAnswered(approval) };
    },
    enabled: ({ state }) => enabled && !state.data?.answered,
    refetchInterval: ({ state: { data, dataUpdateCount } }) => (data?.waiting || dataUpdateCount < MAX_LOOKS) && LIVE,
  }).data;
}
