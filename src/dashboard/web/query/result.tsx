import { ChartColumn } from "lucide-react";
import { type ReactNode, useState } from "react";
import { Link } from "wouter";
import type { QueryResult } from "../api/types.ts";
import { dateTime, NONE, plural, shortId } from "../lib/format.ts";
import { type Rows, TIME_ZONE } from "../lib/time-series.ts";
import { path } from "../lib/url.ts";
import { Button } from "../ui/button.tsx";
import { Chart } from "../ui/chart.tsx";
import { Card } from "../ui/page.tsx";
import { Empty, Notice } from "../ui/states.tsx";
import { type Column, Table } from "../ui/table.tsx";
import { formatOf, plot } from "./plot.ts";
import type { Draft } from "./question.ts";

const ROWS_AT_ONCE = 200;

function show(column: string, value: Rows[number][string] | undefined): ReactNode {
  if (value == null) return NONE;
  if (typeof value === "number") return formatOf(column)(value);
  if (column === "time" || /At\)?$/.test(column)) return dateTime(value, { dateStyle: "medium", timeStyle: "medium" });
  if (column === "chatId") return <Link href={path`/sessions/${value}`}>{value}</Link>;
  return /^run_[0-9a-f]{32}$/.test(value) ? <Link href={path`/runs/${value}`}>{shortId(value)}</Link> : value;
}

export function Result({ result, draft }: { result: QueryResult; draft: Draft }) {
  const { data, truncated } = result;
  const [shown, setShown] = useState(ROWS_AT_ONCE);
  if (data.length === 0) {
    return (
      <Empty icon={ChartColumn} title="No rows">
        Nothing matched{draft.since && ` since ${draft.since}`}. Look further back, or remove a filter.
      </Empty>
    );
  }
  const chart = plot(result);
  const columns = result.columns.map(
    (name): Column<Rows[number]> => ({
      name,
      look: data.some((row) => typeof row[name] === "number") ? ["number"] : [],
      cell: (row) => show(name, row[name]),
    }),
  );
  return (
    <>
      {truncated && <Notice tone="warn">There are more rows than the limit. Raise it, or narrow the query.</Notice>}
      {chart && (
        <Card title={chart.label}>
          <Chart {...chart} />
        </Card>
      )}
      <Card title={plural(data.length, "row")} aside={<span className="dim">Times are in {TIME_ZONE}</span>}>
        <Table label="Result" rows={data.slice(0, shown)} columns={columns} keyOf={(_, index) => index} />
        {data.length > shown && (
          <Button className="more" label="Show more" onClick={() => setShown(shown + ROWS_AT_ONCE)} />
        )}
      </Card>
    </>
  );
}
