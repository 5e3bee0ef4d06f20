import { Trash2, X } from "lucide-react";
import { useLocation } from "wouter";
import { api } from "../api/client.ts";
import { SLOW, useList } from "../api/queries.ts";
import type { EvalCase } from "../api/types.ts";
import { useId, useParams } from "../lib/url.ts";
import { FormAction } from "../ui/actions.tsx";
import { Dialog } from "../ui/dialog.tsx";
import { Page } from "../ui/page.tsx";
import { type Column, ListTable } from "../ui/table.tsx";
import { inline, Value } from "../ui/value.tsx";

const DATASETS = "/evals?tab=datasets";
const ERASING = { bare: true, look: "quiet", danger: true } as const;

export default function DatasetPage() {
  const id = useId();
  const [, navigate] = useLocation();
  const [params, setParams] = useParams("case");
  const list = useList(["dataset", id], (cursor) => api.datasets.cases(id, { cursor }), { every: SLOW });
  const opened = list.data?.find((one) => one.id === params.case);
  const columns: Column<EvalCase>[] = [
    {
      name: "Case",
      look: ["grow"],
      cell: (one) => (
        <>
          <button type="button" className="row-link" onClick={() => setParams({ case: one.id })}>
            {one.id}
          </button>
          <span className="after">{inline(one.input)}</span>
        </>
      ),
    },
    { name: "Expected", look: ["extra", "dim"], cell: ({ expected }) => inline(expected) },
    {
      name: "Actions",
      look: ["controls"],
      cell: (one) => (
        <FormAction
          {...ERASING}
          route="DELETE /v1/datasets/{id}/cases/{caseId}"
          label={`Remove ${one.id}`}
          icon={X}
          title="Remove this case?"
          submit="Remove case"
          done="Removed the case"
          run={() => api.datasets.removeCase(id, one.id)}
        >
          <p>Evals that have run keep their copy of it.</p>
        </FormAction>
      ),
    },
  ];
  return (
    <Page
      title={id}
      parent={["Datasets", DATASETS]}
      actions={
        list.data && (
          <FormAction
            {...ERASING}
            route="DELETE /v1/datasets/{id}"
            label="Delete"
            icon={Trash2}
            title="Delete this dataset?"
            submit="Delete dataset"
            done="Deleted the dataset"
            run={() => api.datasets.delete(id).then(() => navigate(DATASETS))}
          >
            <p>Its cases are erased. This cannot be undone.</p>
          </FormAction>
        )
      }
    >
      <ListTable
        label="Cases"
        noun="dataset"
        list={list}
        columns={columns}
        keyOf={({ id }) => id}
        empty={<p className="padded dim">It has no cases left.</p>}
      />
      {opened && (
        <Dialog wide title={`Case ${opened.id}`} onClose={() => setParams({ case: "" })}>
          <div className="dialog-body">
            <Value label="Case" value={opened} />
          </div>
        </Dialog>
      )}
    </Page>
  );
}
