import { ScrollText } from "lucide-react";
import type { ReactNode } from "react";
import { api } from "../api/client.ts";
import { LIVE, useList } from "../api/queries.ts";
import type { Filters, LogLine } from "../api/types.ts";
import { moment } from "../lib/format.ts";
import { originOf, path, useParams } from "../lib/url.ts";
import { FilterSelect, FilterText } from "../ui/filters.tsx";
import { Badge } from "../ui/labels.tsx";
import { Empty } from "../ui/states.tsx";
import { type Column, ListTable, RowLink } from "../ui/table.tsx";
import { inline } from "../ui/value.tsx";

const TONES = { debug: "plain", info: "info", warn: "warn", error: "bad" } as const;

function inTrace(line: LogLine): string {
  const origin = originOf(line);
  return origin + (origin.includes("?") ? "&" : "?") + path`span=${line.id}`;
}

const COLUMNS: Column<LogLine>[] = [
  { name: "Time", look: ["dim"], cell: ({ at }) => moment(at) },
  { name: "Level", cell: ({ level }) => <Badge tone={TONES[level]}>{level}</Badge> },
  {
    name: "Message",
    look: ["grow"],
    cell: (line) => (
      <>
        <RowLink href={inTrace(line)}>{inline(line.message) || "(empty)"}</RowLink>
        {line.fields != null && <code className="after">{inline(line.fields)}</code>}
      </>
    ),
  },
  { name: "From", look: ["extra", "dim"], cell: ({ task, agent }) => task ?? agent },
];

/** The lines in `scope`, with a search. Its children are further filters. */
export function LogList(props: { scope: Filters<"GET /v1/logs">; tabs?: ReactNode; children?: ReactNode }) {
  const [{ q, level }, setParams] = useParams("q", "level");
  const filter = { ...props.scope, q, level: level as LogLine["level"] };
  const list = useList(["logs", filter], (cursor) => api.traces.logs({ ...filter, cursor }), { every: LIVE });
  return (
    <>
      <div className="toolbar">
        {props.tabs}
        <FilterText label="Search" value={q} onChange={(q) => setParams({ q })} />
        <FilterSelect
          label="Level"
          any="Any level"
          options={[
            ["info", "Info and above"],
            ["warn", "Warnings and errors"],
            ["error", "Errors"],
          ]}
          value={level}
          onChange={(level) => setParams({ level })}
        />
        {props.children}
      </div>
      <div className="page-body list">
        <ListTable
          label="Logs"
          list={list}
          columns={COLUMNS}
          keyOf={({ id }) => id}
          empty={
            <Empty icon={ScrollText} title="No log lines match" code={'logger.info("Refunding", { orderId })'}>
              What a task or an agent logs is kept with its trace, and can be searched here.
            </Empty>
          }
        />
      </div>
    </>
  );
}
