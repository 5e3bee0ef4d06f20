import { History } from "lucide-react";
import { api } from "../api/client.ts";
import { SLOW, useList } from "../api/queries.ts";
import type { AuditEntry } from "../api/types.ts";
import { sentence, shortId } from "../lib/format.ts";
import { useParams } from "../lib/url.ts";
import { FilterText } from "../ui/filters.tsx";
import { Badge, Time } from "../ui/labels.tsx";
import { Card } from "../ui/page.tsx";
import { Empty } from "../ui/states.tsx";
import { type Column, ListTable } from "../ui/table.tsx";
import { inline } from "../ui/value.tsx";

const COLUMNS: Column<AuditEntry>[] = [
  { name: "When", look: ["dim"], cell: ({ at }) => <Time at={at} /> },
  { name: "Actor", look: ["extra"], cell: ({ actor }) => actor },
  {
    name: "Action",
    cell: ({ action, outcome, error, actor, target }) => (
      <div className="two-lines">
        <span className="wrapping">
          <code>{action}</code>{" "}
          {outcome !== "done" && (
            <Badge tone={outcome === "refused" ? "bad" : "warn"}>{error ?? sentence(outcome)}</Badge>
          )}
        </span>
        <small className="narrow wrapping">{target ? `${actor} · ${shortId(target)}` : actor}</small>
      </div>
    ),
  },
  {
    name: "Target",
    look: ["extra", "dim"],
    cell: ({ target }) => <span title={target ?? ""}>{shortId(target ?? "")}</span>,
  },
  {
    name: "Details",
    look: ["grow", "dim", "extra"],
    cell({ details }) {
      const text = Object.entries(details)
        .map(([name, value]) => `${name}: ${inline(value)}`)
        .join(" · ");
      return <span title={text}>{text}</span>;
    },
  },
];

export function Audit() {
  const [filter, setParams] = useParams("q", "actor", "action", "target");
  const list = useList(["audit", filter], (cursor) => api.audit.list({ ...filter, cursor }), { every: SLOW });
  return (
    <Card
      title="Audit log"
      aside={(["q", "actor", "action", "target"] as const).map((name) => (
        <FilterText
          key={name}
          label={name === "q" ? "Search" : sentence(name)}
          value={filter[name]}
          onChange={(value) => setParams({ [name]: value })}
        />
      ))}
    >
      <ListTable
        label="Audit log"
        list={list}
        columns={COLUMNS}
        keyOf={({ id }) => id}
        empty={
          <Empty icon={History} title="No entries match">
            Each sign-in, approval and change by a key or a person is recorded here.
          </Empty>
        }
      />
    </Card>
  );
}
