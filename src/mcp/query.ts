import * as z from "zod";
import type { Body } from "../client/http.ts";
import { RUN_STATUSES } from "../platform/run-status.ts";
import { queryBody } from "../traces/query/request.ts";
import { type Source, sources } from "../traces/query/sources.ts";
import { PAGE_CHARS, textOf } from "./short.ts";
import { tool } from "./tool.ts";

const EXAMPLES: Body<"POST /v1/query">[] = [
  { from: "runs", select: ["count", "mean(failed)", "p95(durationMs)"], groupBy: ["task"], orderBy: ["-count"] },
  { from: "modelCalls", select: ["sum(cost)"], groupBy: ["model"], bucket: "1d", since: "7d" },
  { from: "runs", select: ["id", "errorName"], where: { status: ["FAILED", "CRASHED"], durationMs: { gt: 1000 } } },
];

/** Written from the sources themselves, so that it cannot fall behind them. */
function describeSource([name, { fields }]: [string, Source]): string {
  const ofType = (type: string) => Object.keys(fields).filter((field) => fields[field]?.type === type);
  return `- ${name}. ${["text", "number", "time"].map((type) => `${type}: ${ofType(type).join(", ")}`).join("; ")}`;
}

export const query = tool({
  name: "query",
  description: [
    "Count, total or list runs, chat turns, model calls or scores. It is not SQL. It covers the last 24 hours unless `since` says otherwise, and selects a count by default. The sources and their fields:",
    ...Object.entries(sources()).map(describeSource),
    `Costs are in US dollars. failed is 0 or 1, so its mean is a rate. A run's status is one of ${RUN_STATUSES.join(", ")}; that of a turn or a model call is running, ok, error, interrupted or canceled. In where, every field must match: a value, any of a list, or an object of comparisons. A field that is selected beside aggregates must be in groupBy. Examples:`,
    ...EXAMPLES.map((example) => JSON.stringify(example)),
  ].join("\n"),
  effect: "reads",
  route: "POST /v1/query",
  input: queryBody
    .unwrap()
    .omit({ format: true })
    .extend({ limit: z.number().int().min(1).max(1000).default(100) }),
  async run(request, { client }) {
    const { columns, data, truncated } = await client.traces.query(request);
    let chars = 0;
    const rows = data
      .map((row) => columns.map((name) => row[name]))
      .filter((row) => {
        chars += textOf(row).length + 1;
        return chars <= PAGE_CHARS;
      });
    if (rows.length === data.length && !truncated) return { columns, rows };
    const more = rows.length === data.length ? "Raise limit" : "Select fewer fields";
    return {
      columns,
      rows,
      cut: `Only the first ${rows.length} rows. ${more}, group them, or narrow where, since and until.`,
    };
  },
});
