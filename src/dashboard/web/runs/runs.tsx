import { Activity } from "lucide-react";
import { useState } from "react";
import { Link } from "wouter";
import { api } from "../api/client.ts";
import { LIVE, useList } from "../api/queries.ts";
import type { Filters, RunSummary } from "../api/types.ts";
import { useCan } from "../api/viewer.ts";
import { sentence, shortId } from "../lib/format.ts";
import { useParams } from "../lib/url.ts";
import { FilterSelect, FilterText, TaskFilter } from "../ui/filters.tsx";
import { Page } from "../ui/page.tsx";
import { Empty } from "../ui/states.tsx";
import { type Column, ListTable } from "../ui/table.tsx";
import { withTenants } from "../ui/tenant-column.tsx";
import { BulkActions } from "./bulk.tsx";
import { RUN_COLUMNS } from "./columns.tsx";
import { STATUSES } from "./statuses.ts";

const FAILURES = "failures";

export default function Runs() {
  const [params, setParams] = useParams("task", "status", "failed", "tenant", "tag", "id");
  const filter = params as Filters<"GET /v1/runs">;
  const filtered = Object.values(filter).some(Boolean);
  const list = useList(["runs", filter], (cursor) => api.runs.list({ ...filter, cursor }), { every: LIVE });
  // Ticks last while new runs push their rows down the list, but not into another filter.
  const [ticks, setTicks] = useState({ filter, ids: [] as string[] });
  const selected = ticks.filter === filter ? ticks.ids : [];
  const setTicked = (ids: string[]) => setTicks({ filter, ids });
  const canSelect = useCan()("POST /v1/runs/bulk");

  const tick: Column<RunSummary> = {
    name: "Select",
    look: ["controls"],
    head: (rows) => (
      <input
        type="checkbox"
        aria-label="Select every run shown"
        checked={rows.length > 0 && rows.every(({ id }) => selected.includes(id))}
        onChange={(event) => setTicked(event.target.checked ? rows.map(({ id }) => id) : [])}
      />
    ),
    cell: ({ id }) => (
      <input
        type="checkbox"
        aria-label={`Select ${shortId(id)}`}
        checked={selected.includes(id)}
        onChange={(event) => setTicked(event.target.checked ? [...selected, id] : selected.filter((one) => one !== id))}
      />
    ),
  };

  return (
    <Page
      title="Runs"
      badge={<span className="live">Live</span>}
      actions={
        (selected.length > 0 || (filtered && !params.id && !!list.data?.length)) && (
          <BulkActions ids={selected} filter={filter} onDone={() => setTicked([])} />
        )
      }
      toolbar={
        <>
          <FilterSelect
            label="Status"
            any="Any status"
            options={[[FAILURES, "Any failure"], ...STATUSES.map((status) => [status, sentence(status)] as const)]}
            value={params.failed ? FAILURES : params.status}
            onChange={(status) =>
              setParams(status === FAILURES ? { status: "", failed: "true" } : { status, failed: "" })
            }
          />
          <TaskFilter value={params.task} onChange={(task) => setParams({ task })} />
          <FilterText label="Tenant" value={params.tenant} onChange={(tenant) => setParams({ tenant })} />
          <FilterText label="Tag" value={params.tag} onChange={(tag) => setParams({ tag })} />
          <FilterText label="Run id" value={params.id} onChange={(id) => setParams({ id })} />
          {filtered && <Link href="/runs">Clear</Link>}
        </>
      }
    >
      <ListTable
        label="Runs"
        list={list}
        columns={[...(canSelect ? [tick] : []), ...withTenants(RUN_COLUMNS, list.data)]}
        keyOf={({ id }) => id}
        empty={
          filtered ? (
            <Empty icon={Activity} title="No runs match">
              Try fewer filters. A tag must match in full.
            </Empty>
          ) : (
            <Empty icon={Activity} title="No runs yet" code="await myTask.trigger({ orderId })">
              Trigger a task from your code, or from its <Link href="/tasks">test form</Link>.
            </Empty>
          )
        }
      />
    </Page>
  );
}
