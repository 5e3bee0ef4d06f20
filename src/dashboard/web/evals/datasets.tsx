import { Database, Upload } from "lucide-react";
import { api } from "../api/client.ts";
import type { Dataset } from "../api/types.ts";
import { count } from "../lib/format.ts";
import { path } from "../lib/url.ts";
import { FormAction } from "../ui/actions.tsx";
import { Checkbox, Input } from "../ui/fields.tsx";
import { Time } from "../ui/labels.tsx";
import { Empty } from "../ui/states.tsx";
import { type Column, ListTable, RowLink } from "../ui/table.tsx";
import { useDatasets } from "./data.ts";

const COLUMNS: Column<Dataset>[] = [
  { name: "Dataset", look: ["grow"], cell: ({ id }) => <RowLink href={path`/evals/datasets/${id}`}>{id}</RowLink> },
  { name: "Cases", look: ["number"], cell: ({ cases }) => count(cases) },
  { name: "Updated", look: ["number", "dim"], cell: ({ updatedAt }) => <Time at={updatedAt} /> },
];

export function Datasets() {
  return (
    <ListTable
      label="Datasets"
      list={useDatasets()}
      columns={COLUMNS}
      keyOf={({ id }) => id}
      empty={
        <Empty icon={Database} title="No datasets">
          Upload a file, or choose Save as a case under a reply or on a completed run.
        </Empty>
      }
    />
  );
}

export function UploadDataset() {
  return (
    <FormAction
      route="PUT /v1/datasets/{id}"
      label="Upload"
      icon={Upload}
      look="primary"
      title="Upload a dataset"
      submit="Upload"
      done="Uploaded the dataset"
      run={(form) => api.datasets.upload(form.text("name") ?? "", form.file("file"), { replace: form.has("replace") })}
    >
      <Input required name="name" label="Name" />
      <Input
        required
        name="file"
        type="file"
        label="File"
        hint="CSV or JSON Lines. Each case has an input, and may have an id and an expected."
      />
      <Checkbox name="replace" label="Replace a dataset that has this name" />
    </FormAction>
  );
}
