import { useQueries } from "@tanstack/react-query";
import { ShieldCheck } from "lucide-react";
import { useState } from "react";
import { api } from "../api/client.ts";
import { LIVE, useList } from "../api/queries.ts";
import type { Approval } from "../api/types.ts";
import { sentence } from "../lib/format.ts";
import { useParams } from "../lib/url.ts";
import { Button } from "../ui/button.tsx";
import { Segments } from "../ui/filters.tsx";
import { Page } from "../ui/page.tsx";
import { Empty, Loaded, Loading, Notice } from "../ui/states.tsx";
import { More } from "../ui/table.tsx";
import { Answered, Frame, Origin, Question } from "./card.tsx";
import { ANSWERED, keyOf, readAtSource } from "./source.ts";

const TABS = [["", "Pending"] as const, ...ANSWERED.map((name) => [name, sentence(name)] as const)];

export default function Inbox() {
  const [params, setParams] = useParams("status");
  const status = params.status as Approval["status"] | undefined;
  const list = useList(["approvals", status], (cursor) => api.approvals.list({ status, cursor, limit: 20 }), {
    every: LIVE,
  });
  const past = status !== undefined && status !== "pending";
  const { shown, listed, held, refresh } = useHeldInPlace(past ? undefined : list.data);
  return (
    <Page
      title="Approvals"
      layout="document"
      toolbar={
        <>
          <Segments label="Status" options={TABS} value={status} onChange={(status) => setParams({ status })} />
          {!past && (
            <Button
              className="refresh"
              look={held > 0 ? "primary" : undefined}
              label={held > 0 ? `Show ${held} new` : "Clear answered"}
              disabled={held === 0 && shown.length === listed.size}
              onClick={refresh}
            />
          )}
        </>
      }
    >
      <Loaded from={list}>
        {(approvals) => (
          <div className="inbox">
            {past ? (
              approvals.map((approval) => <Answered key={approval.id} approval={approval} />)
            ) : (
              <Pending shown={shown} listed={listed} />
            )}
            {(past ? approvals : shown).length === 0 && (
              <Empty
                icon={ShieldCheck}
                title={past ? `No ${status} approvals` : "Nothing is waiting for you"}
                code={'toolApproval: { refund: "user-approval" }'}
              >
                A tool that needs a person's approval waits here, as does a task that calls{" "}
                <code>wait.forApproval</code>.
              </Empty>
            )}
            <More list={list} />
          </div>
        )}
      </Loaded>
    </Page>
  );
}

/** Each card is read once, and drawn only when those above it have their final height. */
function Pending({ shown, listed }: { shown: Approval[]; listed: Set<string> }) {
  const sources = useQueries({
    queries: shown.map((approval) => ({
      queryKey: ["approval", keyOf(approval)],
      // As data, or a failure would be read again unasked, and the card would grow.
      queryFn: () => readAtSource(approval).catch((failure: Error) => failure),
      staleTime: "static" as const,
      gcTime: 0,
    })),
  });
  const firstUnread = sources.findIndex(({ data }) => data === undefined);
  return (
    <>
      {sources.slice(0, firstUnread === -1 ? undefined : firstUnread).map(({ data = {}, refetch }, index) => {
        const approval = shown[index] as Approval;
        const key = keyOf(approval);
        if (data instanceof Error) {
          return (
            <Frame key={key} approval={approval} status="pending" origin={<Origin approval={approval} />}>
              <Notice tone="bad" action={<Button label="Try again" onClick={() => refetch()} />}>
                {data.message}
              </Notice>
            </Frame>
          );
        }
        return (
          <Question
            key={key}
            approval={data.exact ?? approval}
            origin={<Origin approval={approval} name={data.from} />}
            unlisted={!data.exact || !listed.has(key)}
            certain={!data.exact}
          />
        );
      })}
      {firstUnread !== -1 && <Loading />}
    </>
  );
}

/** Until `refresh`, a card that has ended keeps its place, and a new one waits. Older ones join at the end. */
function useHeldInPlace(latest: Approval[] | undefined) {
  const [shown, setShown] = useState<Approval[]>([]);
  const known = new Set(shown.map(keyOf));
  const unseen = latest?.filter((approval) => !known.has(keyOf(approval))) ?? [];
  const older = unseen.filter(({ requestedAt }) => !shown[0] || requestedAt <= shown[0].requestedAt);
  if (older.length > 0) setShown([...shown, ...older]);
  if (!latest && shown.length > 0) setShown([]);
  return {
    shown,
    listed: new Set(latest?.map(keyOf)),
    held: unseen.length - older.length,
    refresh: () => setShown(latest ?? []),
  };
}
