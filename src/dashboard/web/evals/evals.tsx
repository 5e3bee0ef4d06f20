import { FlaskConical } from "lucide-react";
import { api } from "../api/client.ts";
import { LIVE, useList } from "../api/queries.ts";
import type { Eval } from "../api/types.ts";
import { count, dollars, percent } from "../lib/format.ts";
import { path, useParams } from "../lib/url.ts";
import { Segments } from "../ui/filters.tsx";
import { Badge, Status, Time } from "../ui/labels.tsx";
import { Page } from "../ui/page.tsx";
import { Empty } from "../ui/states.tsx";
import { type Column, ListTable, RowLink } from "../ui/table.tsx";
import { Datasets, UploadDataset } from "./datasets.tsx";
import { StartEval } from "./start.tsx";

const COLUMNS: Column<Eval>[] = [
  { name: "Status", look: ["extra"], cell: ({ status }) => <Status of={status} /> },
  {
    name: "Eval",
    look: ["grow"],
    cell: ({ id, name, label, status }) => (
      <>
        <span className="narrow">
          <Status bare of={status} />
        </span>
        <RowLink href={path`/evals/${id}`}>{name}</RowLink>
        <span className="after">{label}</span>
      </>
    ),
  },
  {
    name: "Scores",
    cell: ({ scores }) => (
      <span className="tags">
        {scores.slice(0, 3).map(({ scorer, mean }, index) => (
          <span key={scorer} className={index > 0 ? "extra" : undefined}>
            <Badge>
              {scorer} <strong>{percent(mean)}</strong>
            </Badge>
          </span>
        ))}
      </span>
    ),
  },
  { name: "Cases", look: ["extra", "number"], cell: ({ cases }) => count(cases) },
  { name: "Cost", look: ["extra", "number"], cell: ({ cost }) => dollars(cost?.target) },
  { name: "Started", look: ["number", "dim"], cell: ({ createdAt }) => <Time at={createdAt} /> },
];

export default function Evals() {
  const [{ tab }, setParams] = useParams("tab");
  return (
    <Page
      title="Evals"
      actions={tab === "datasets" ? <UploadDataset /> : <StartEval />}
      toolbar={
        <Segments
          label="View"
          options={[
            ["", "Results"],
            ["datasets", "Datasets"],
          ]}
          value={tab}
          onChange={(tab) => setParams({ tab })}
        />
      }
    >
      {tab === "datasets" ? <Datasets /> : <Results />}
    </Page>
  );
}

function Results() {
  const list = useList(["evals"], (cursor) => api.evals.list({ cursor }), { every: LIVE });
  return (
    <ListTable
      label="Evals"
      list={list}
      columns={COLUMNS}
      keyOf={({ id }) => id}
      empty={
        <Empty icon={FlaskConical} title="No evals have run" code="evals.define({ id, target, dataset, scorers })">
          An eval runs cases through an agent, a task or a prompt, and scores the answers. Start one from the code, or
          from a dataset.
        </Empty>
      }
    />
  );
}
