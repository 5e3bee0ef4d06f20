import { Link } from "wouter";
import { REAL_RUNS, useTraceQuery } from "../api/queries.ts";
import type { Query } from "../api/types.ts";
import { compact, count, dollars, duration, percent, plural } from "../lib/format.ts";
import {
  bucketLabels,
  bucketsBetween,
  DAY,
  figure,
  HOUR,
  type Rows,
  startOfBucket,
  valuesAt,
} from "../lib/time-series.ts";
import { useParams } from "../lib/url.ts";
import { Chart, type ChartProps } from "../ui/chart.tsx";
import { Segments } from "../ui/filters.tsx";
import { Card, Page, Stat } from "../ui/page.tsx";
import { Loaded } from "../ui/states.tsx";
import { Attention } from "./attention.tsx";

const RANGES: Record<string, { ms: number; bucketMs: number }> = {
  "1h": { ms: HOUR, bucketMs: HOUR / 30 },
  "24h": { ms: DAY, bucketMs: HOUR },
  "7d": { ms: 7 * DAY, bucketMs: 6 * HOUR },
  "30d": { ms: 30 * DAY, bucketMs: DAY },
};

const WORK = ["count", "sum(failed)", "p50(durationMs)", "p95(durationMs)"];
const RUNS: Query = { from: "runs", select: WORK, where: REAL_RUNS };
const TURNS: Query = { from: "turns", select: WORK };
const CALLS: Query = {
  from: "modelCalls",
  select: ["count", "sum(cost)", "sum(inputTokens)", "sum(outputTokens)", "sum(unpricedCalls)"],
};

const QUIET = "In this period";

type Row = Rows[number];
const failed = (row: Row) => Number(row["sum(failed)"]);
const unfailed = (row: Row) => Number(row.count) - failed(row);

export default function Overview() {
  const [params, setParams] = useParams("range");
  const range = params.range && Object.hasOwn(RANGES, params.range) ? params.range : "24h";
  return (
    <Page
      title="Overview"
      layout="document"
      actions={
        <Segments
          label="Period"
          options={Object.keys(RANGES)}
          value={range}
          onChange={(range) => setParams({ range })}
        />
      }
    >
      <Totals since={range} />
      <Attention />
      <div className="grid">
        <Trend
          label="Runs"
          {...{ range, question: RUNS, type: "bar", format: count }}
          lines={[
            ["Runs", unfailed],
            ["Failed", failed, "chart-bad"],
          ]}
        />
        <Trend
          label="Chat turns"
          {...{ range, question: TURNS, type: "bar", format: count }}
          lines={[
            ["Turns", unfailed],
            ["Failed", failed, "chart-bad"],
          ]}
        />
        <Trend
          label="Run duration"
          {...{ range, question: RUNS, type: "line", format: duration }}
          lines={[
            ["Median", (row) => row["p50(durationMs)"]],
            ["95th percentile", (row) => row["p95(durationMs)"]],
          ]}
        />
        <Trend
          label="Model spend"
          {...{ range, question: CALLS, type: "bar", format: dollars }}
          lines={[["US dollars", (row) => row["sum(cost)"], "chart-2"]]}
        />
      </div>
    </Page>
  );
}

/** Reads one column of the period's totals. A sum over nothing is 0, and a percentile of nothing is unknown. */
function useTotal(question: Query, since: string) {
  const row = useTraceQuery({ ...question, since }).data?.data[0];
  return (column: string) => (row ? (figure(row[column]) ?? (column.startsWith("p") ? null : 0)) : null);
}

function Totals({ since }: { since: string }) {
  const [runs, turns, calls] = [useTotal(RUNS, since), useTotal(TURNS, since), useTotal(CALLS, since)];
  const unpriced = calls("sum(unpricedCalls)");
  const share = (total: typeof runs) => percent((total("sum(failed)") ?? 0) / (total("count") || 1));
  return (
    <div className="stats">
      <Stat label="Runs" value={count(runs("count"))}>
        {runs("count")
          ? `${duration(runs("p50(durationMs)"))} median, ${duration(runs("p95(durationMs)"))} p95`
          : QUIET}
      </Stat>
      <Stat label="Failed runs" value={count(runs("sum(failed)"))}>
        <Link href="/runs?failed=true">{share(runs)} of runs</Link>
      </Stat>
      <Stat label="Chat turns" value={count(turns("count"))}>
        {turns("count") ? `${duration(turns("p50(durationMs)"))} median, ${share(turns)} failed` : QUIET}
      </Stat>
      <Stat label="Model spend" value={unpriced && !calls("sum(cost)") ? "No price" : dollars(calls("sum(cost)"))}>
        {compact((calls("sum(inputTokens)") ?? 0) + (calls("sum(outputTokens)") ?? 0))} tokens,{" "}
        {unpriced ? `${plural(unpriced, "call")} with no price` : plural(calls("count") ?? 0, "call")}
      </Stat>
    </div>
  );
}

interface TrendProps extends Pick<ChartProps, "label" | "type" | "format"> {
  range: string;
  question: Query;
  lines: [name: string, read: (row: Row) => unknown, colour?: string][];
}

function Trend({ range, question, lines, ...chart }: TrendProps) {
  const { ms, bucketMs } = RANGES[range] as (typeof RANGES)[string];
  const result = useTraceQuery({ ...question, since: range, bucket: `${bucketMs / 60_000}m` });
  const times = bucketsBetween(startOfBucket(Date.now() - ms, bucketMs), Date.now(), bucketMs);
  return (
    <Card title={chart.label}>
      <Loaded from={result}>
        {({ data }) =>
          data.length === 0 ? (
            <p className="chart blank">Nothing in the last {range}</p>
          ) : (
            <Chart
              {...chart}
              labels={bucketLabels(times, bucketMs)}
              series={lines.map(([name, read, colour]) => ({ name, colour, values: valuesAt(times, data, read) }))}
            />
          )
        }
      </Loaded>
    </Card>
  );
}
