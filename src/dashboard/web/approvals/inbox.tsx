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
import { Empty, Loaded } from "../ui/states.tsx";
import { More } from "../ui/table.tsx";
import { ListedApproval } from "./card.tsx";

const ANSWERED = ["approved", "denied", "expired", "superseded"];

export default function Inbox() {
  const [params, setParams] = useParams("status");
  const status = params.status as Approval["status"] | undefined;
  const list = useList(["approvals", status], (cursor) => api.approvals.list({ status, cursor, limit: 20 }), {
    every: LIVE,
  });
  const { shown, held, release } = useHeldBack(status ? undefined : list.data);
  const tabs = [["", "Pending"] as const, ...ANSWERED.map((name) => [name, sentence(name)] as const)];
  return (
    <Page
      title="Approvals"
      layout="document"
      toolbar={<Segments label="Status" options={tabs} value={status} onChange={(status) => setParams({ status })} />}
      actions={held > 0 && <Button look="primary" label={`Show ${held} new`} onClick={release} />}
    >
      <Loaded from={list}>
        {(approvals) => (
          <div className="inbox">
            {(shown ?? approvals).map((approval) => (
              <ListedApproval key={approval.id} approval={approval} />
            ))}
            {approvals.length === 0 && (
              <Empty
                icon={ShieldCheck}
                title={status ? `No ${status} approvals` : "Nothing is waiting for you"}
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

/** A new approval would push the one that is being read away from under the pointer, so it waits to be asked for. */
function useHeldBack(approvals: Approval[] | undefined) {
  const [seenUpTo, setSeenUpTo] = useState("");
  const shown = approvals?.filter(({ requestedAt }) => requestedAt <= seenUpTo);
  const held = (approvals?.length ?? 0) - (shown?.length ?? 0);
  const release = () => setSeenUpTo(approvals?.[0]?.requestedAt ?? "");
  if (held > 0 && shown?.length === 0) release();
  return { shown, held, release };
}
