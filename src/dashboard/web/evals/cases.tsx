import { api } from "../api/client.ts";
import { LIVE, useList } from "../api/queries.ts";
import type { Eval, EvalResult } from "../api/types.ts";
import { percent, sentence } from "../lib/format.ts";
import { useParams } from "../lib/url.ts";
import { Segments } from "../ui/filters.tsx";
import { Badge } from "../ui/labels.tsx";
import { Card } from "../ui/page.tsx";
import { type Column, ListTable } from "../ui/table.tsx";
import { inline } from "../ui/value.tsx";
import { CaseDialog } from "./case-dialog.tsx";

const TONES = { better: "good", worse: "bad", mixed: "warn", same: "plain", new: "info" } as const;

/** Each case's scores, against the baseline's if there is one. */
export function Cases({ report: { id, status, scores, baseline } }: { report: Eval }) {
  const [params, setParams] = useParams("change", "case");
  const change = params.change as keyof typeof TONES | undefined;
  const list = useList(["eval results", id, status, change], (cursor) => api.evals.results(id, { change, cursor }), {
    every: status === "running" && LIVE,
  });
  const opened = list.data?.find((result) => result.case.id === params.case);

  const columns: Column<EvalResult>[] = [
    {
      name: "Case",
      look: ["grow"],
      cell: ({ case: { id, input }, trials }) => (
        <>
          <button type="button" className="row-link" onClick={() => setParams({ case: id })}>
            {id}
          </button>{" "}
          {trials.some(({ error }) => error) && <Badge tone="bad">Failed</Badge>}
          <span className="after">{inline(input)}</span>
        </>
      ),
    },
    ...scores.map(
      ({ scorer }): Column<EvalResult> => ({
        name: scorer,
        look: baseline ? ["number", "extra"] : ["number"],
        cell: (result) => <Moved from={result.baseline?.[scorer]} to={result.scores[scorer]} />,
      }),
    ),
  ];
  if (baseline)
    columns.push({
      name: "Change",
      cell: ({ change }) => change && <Badge tone={TONES[change]}>{sentence(change)}</Badge>,
    });

  const filters = [["", "All"] as const, ...Object.keys(TONES).map((name) => [name, sentence(name)] as const)];
  return (
    <Card
      title="Cases"
      aside={
        baseline && (
          <Segments label="Change" options={filters} value={change} onChange={(change) => setParams({ change })} />
        )
      }
    >
      <ListTable
        label="Cases"
        list={list}
        columns={columns}
        keyOf={(result) => result.case.id}
        empty={<p className="padded dim">{change ? `No case is ${change}.` : "No case has finished yet."}</p>}
      />
      {opened && <CaseDialog result={opened} baseline={baseline} onClose={() => setParams({ case: "" })} />}
    </Card>
  );
}

function Moved({ from, to }: { from?: number | null; to?: number | null }) {
  if (from == null || to == null || from === to) return percent(to);
  return (
    <>
      <span className="dim">{percent(from)} → </span>
      <strong className="toned" data-tone={to > from ? "good" : "bad"}>
        {percent(to)}
      </strong>
    </>
  );
}
