import { Bug } from "lucide-react";
import { api } from "../api/client.ts";
import { LIVE, useList } from "../api/queries.ts";
import type { ErrorGroup } from "../api/types.ts";
import { count } from "../lib/format.ts";
import { path, useParams } from "../lib/url.ts";
import { Segments, TaskFilter } from "../ui/filters.tsx";
import { Time } from "../ui/labels.tsx";
import { Page } from "../ui/page.tsx";
import { Empty } from "../ui/states.tsx";
import { type Column, ListTable, RowLink } from "../ui/table.tsx";
import { Triage } from "./triage.tsx";

const COLUMNS: Column<ErrorGroup>[] = [
  {
    name: "Error",
    look: ["grow"],
    cell: ({ fingerprint, name, message }) => (
      <div className="two-lines">
        <RowLink href={path`/errors/${fingerprint}`}>{name}</RowLink>
        <small>{message}</small>
      </div>
    ),
  },
  { name: "In", look: ["extra"], cell: ({ task, agent }) => task ?? agent },
  { name: "Times", look: ["number"], cell: (error) => count(error.count) },
  { name: "First seen", look: ["extra", "number", "dim"], cell: ({ firstSeenAt }) => <Time at={firstSeenAt} /> },
  { name: "Last seen", look: ["number", "dim"], cell: ({ lastSeenAt }) => <Time at={lastSeenAt} /> },
  {
    name: "Actions",
    look: ["controls"],
    cell: (error) => (
      <div className="actions">
        <Triage bare error={error} />
      </div>
    ),
  },
];

export default function Errors() {
  const [params, setParams] = useParams("status", "task");
  const filter = { task: params.task, status: params.status as ErrorGroup["status"] | undefined };
  const list = useList(["errors", filter], (cursor) => api.errors.list({ ...filter, cursor }), { every: LIVE * 3 });
  return (
    <Page
      title="Errors"
      toolbar={
        <>
          <Segments
            label="Status"
            options={[
              ["", "Open"],
              ["resolved", "Resolved"],
              ["ignored", "Ignored"],
            ]}
            value={filter.status}
            onChange={(status) => setParams({ status })}
          />
          <TaskFilter value={filter.task} onChange={(task) => setParams({ task })} />
        </>
      }
    >
      <ListTable
        label="Errors"
        list={list}
        columns={COLUMNS}
        keyOf={({ fingerprint }) => fingerprint}
        empty={
          <Empty icon={Bug} title={`No ${filter.status ?? "open"} errors`}>
            When a run or a turn fails, its error is grouped here with others like it.
          </Empty>
        }
      />
    </Page>
  );
}
