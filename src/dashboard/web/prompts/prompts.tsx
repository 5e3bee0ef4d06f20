import { TextQuote } from "lucide-react";
import { api } from "../api/client.ts";
import { SLOW, useList, useTraceQuery } from "../api/queries.ts";
import type { Prompt } from "../api/types.ts";
import { count, dollars, NONE } from "../lib/format.ts";
import { figure } from "../lib/time-series.ts";
import { path } from "../lib/url.ts";
import { Badge } from "../ui/labels.tsx";
import { Page } from "../ui/page.tsx";
import { Empty } from "../ui/states.tsx";
import { type Column, ListTable, RowLink } from "../ui/table.tsx";

export default function Prompts() {
  const list = useList(["prompts"], (cursor) => api.prompts.list({ cursor }), { every: SLOW });
  const day = useTraceQuery({
    from: "modelCalls",
    where: { evalId: null },
    groupBy: "prompt",
    select: ["count", "sum(cost)"],
  }).data?.data;
  const stat = (id: string, column: string) => figure(day?.find(({ prompt }) => prompt === id)?.[column]);
  const columns: Column<Prompt>[] = [
    {
      name: "Prompt",
      look: ["grow"],
      cell: ({ id, description, code }) => (
        <>
          <RowLink href={path`/prompts/${id}`}>{id}</RowLink>
          <span className="after">{description ?? code.content.slice(0, 200)}</span>
        </>
      ),
    },
    {
      name: "Serving",
      cell: ({ code, override }) =>
        override ? (
          <Badge tone={override.problem ? "warn" : "accent"}>
            {override.problem ? "Override ignored" : `Override v${override.version} · ${override.percentage}%`}
          </Badge>
        ) : (
          <Badge>Code v{code.version}</Badge>
        ),
    },
    { name: "Model", look: ["extra", "dim"], cell: ({ code, override }) => (override ?? code).model ?? NONE },
    { name: "Calls in 24h", look: ["extra", "number"], cell: ({ id }) => count(stat(id, "count") ?? 0) },
    { name: "Cost", look: ["extra", "number"], cell: ({ id }) => dollars(stat(id, "sum(cost)")) },
  ];
  return (
    <Page title="Prompts">
      <ListTable
        label="Prompts"
        list={list}
        columns={columns}
        keyOf={({ id }) => id}
        empty={
          <Empty
            icon={TextQuote}
            title="This app has no prompts"
            code="createApp({ prompts: [prompts.define({ id, content })] })"
          >
            A prompt that is defined in code has versions, and can be overridden here without a deploy.
          </Empty>
        }
      />
    </Page>
  );
}
