import { BookmarkPlus } from "lucide-react";
import { api } from "../api/client.ts";
import { FormAction } from "../ui/actions.tsx";
import { Checkbox, Input, Options, TextArea } from "../ui/fields.tsx";
import { useDatasets } from "./data.ts";

type From = Parameters<typeof api.datasets.save>[1]["from"];

/** Copies a real run or turn into a dataset. */
export function SaveCase({ from, bare }: { from: From; bare?: boolean }) {
  return (
    <FormAction
      bare={bare}
      look={bare ? "quiet" : undefined}
      route="POST /v1/datasets/{id}/save"
      label="Save as a case"
      icon={BookmarkPlus}
      title="Save as an eval case"
      submit="Save case"
      done="Saved the case"
      run={(form) =>
        api.datasets.save(form.text("dataset") ?? "", {
          from,
          expected: form.has("json") ? form.json("expected", "Expected") : form.text("expected"),
        })
      }
    >
      <Fields isTurn={"chatId" in from} />
    </FormAction>
  );
}

function Fields({ isTurn }: { isTurn: boolean }) {
  return (
    <>
      <p className="dim">
        The case's input is a copy of {isTurn ? "the conversation before this reply" : "this run's payload"}.
      </p>
      <Input required name="dataset" label="Dataset" list="datasets" hint="One that exists, or a new name." />
      <datalist id="datasets">
        <Options options={useDatasets().data?.map(({ id }) => id) ?? []} />
      </datalist>
      <TextArea name="expected" label="Expected" placeholder="Optional" hint="What scorers compare the answer with." />
      <Checkbox name="json" label="Read it as JSON" defaultChecked={!isTurn} />
    </>
  );
}
