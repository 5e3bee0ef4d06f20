import { MessagesSquare } from "lucide-react";
import { Link } from "wouter";
import { api } from "../api/client.ts";
import { LIVE, SLOW, useList } from "../api/queries.ts";
import type { ChatSummary } from "../api/types.ts";
import { NONE, shortId } from "../lib/format.ts";
import { path, useParams } from "../lib/url.ts";
import { AgentFilter, FilterText } from "../ui/filters.tsx";
import { Status, Tags, Time } from "../ui/labels.tsx";
import { Page } from "../ui/page.tsx";
import { Empty } from "../ui/states.tsx";
import { type Column, ListTable, RowLink } from "../ui/table.tsx";
import { withTenants } from "../ui/tenant-column.tsx";

const COLUMNS: Column<ChatSummary>[] = [
  { name: "Status", cell: ({ status }) => <Status of={status} /> },
  {
    name: "Session",
    look: ["grow"],
    cell: ({ id, title }) => <RowLink href={path`/sessions/${id}`}>{title || shortId(id)}</RowLink>,
  },
  { name: "Tags", look: ["extra"], cell: ({ tags }) => <Tags tags={tags.slice(0, 2)} /> },
  { name: "Agent", look: ["extra"], cell: ({ agent }) => agent },
  { name: "Owner", look: ["extra", "dim"], cell: ({ owner }) => owner ?? NONE },
  { name: "Started", look: ["extra", "number", "dim"], cell: ({ createdAt }) => <Time at={createdAt} /> },
  { name: "Active", look: ["number", "dim"], cell: ({ updatedAt }) => <Time at={updatedAt} /> },
];

export default function Sessions() {
  const [filter, setParams] = useParams("q", "agent", "owner", "tenant", "tag");
  const filtered = Object.values(filter).some(Boolean);
  const list = useList(["chats", filter], (cursor) => api.chats.list({ ...filter, cursor }), {
    every: filter.q ? SLOW : LIVE,
  });
  return (
    <Page
      title="Sessions"
      badge={!filter.q && <span className="live">Live</span>}
      toolbar={
        <>
          <FilterText label="Search" value={filter.q} onChange={(q) => setParams({ q })} />
          <AgentFilter value={filter.agent} onChange={(agent) => setParams({ agent })} />
          <FilterText label="Owner" value={filter.owner} onChange={(owner) => setParams({ owner })} />
          <FilterText label="Tenant" value={filter.tenant} onChange={(tenant) => setParams({ tenant })} />
          <FilterText label="Tag" value={filter.tag} onChange={(tag) => setParams({ tag })} />
          {filtered && <Link href="/sessions">Clear</Link>}
        </>
      }
    >
      <ListTable
        label="Sessions"
        list={list}
        columns={withTenants(COLUMNS, list.data)}
        keyOf={({ id }) => id}
        empty={
          filtered ? (
            <Empty icon={MessagesSquare} title="No sessions match">
              A search looks in titles, ids, owners and tags. The Owner, Tenant and Tag filters must match in full.
            </Empty>
          ) : (
            <Empty icon={MessagesSquare} title="No sessions yet" code="useStintChat({ agent, chatId, token })">
              Each chat with an agent is listed here. Start one from your page, or in the{" "}
              <Link href="/playground">playground</Link>.
            </Empty>
          )
        }
      />
    </Page>
  );
}
