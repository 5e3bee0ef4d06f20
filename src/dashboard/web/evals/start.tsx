import { Play } from "lucide-react";
import { useState } from "react";
import { useLocation } from "wouter";
import { api } from "../api/client.ts";
import { useAgents, useList, useRead, useTasks } from "../api/queries.ts";
import type { FormValues } from "../lib/form.ts";
import { dateTime } from "../lib/format.ts";
import { path } from "../lib/url.ts";
import { FormAction } from "../ui/actions.tsx";
import { Input, Select } from "../ui/fields.tsx";
import { Loaded } from "../ui/states.tsx";
import { targetName, useDatasets } from "./data.ts";

function read(form: FormValues) {
  const scorers = form.list("scorers");
  const pinned = form.json<Record<string, number>>("prompt", "Prompt version");
  return {
    ...form.json<object>("what", "Eval"),
    dataset: form.text("dataset"),
    scorers: scorers.length > 0 ? scorers : undefined,
    liveTools: form.list("liveTools"),
    prompts: pinned,
    baseline: form.text("baseline"),
    trials: form.number("trials"),
    label: form.text("label"),
  };
}

export function StartEval() {
  const [, navigate] = useLocation();
  return (
    <FormAction
      route="POST /v1/evals"
      label="Start an eval"
      icon={Play}
      look="primary"
      title="Start an eval"
      submit="Start eval"
      run={async (form) => navigate(path`/evals/${(await api.evals.start(read(form))).id}`)}
    >
      <Choices />
    </FormAction>
  );
}

function Choices() {
  const definitions = useRead(["eval definitions"], () => api.evals.definitions());
  return <Loaded from={definitions}>{({ data }) => <Fields defined={data} />}</Loaded>;
}

const option = (value: object, label: string) => [JSON.stringify(value), label] as const;

function Fields({ defined }: { defined: { id: string; liveTools: string[] }[] }) {
  const prompts = useList(["all prompts"], (cursor) => api.prompts.list({ cursor }), { all: true }).data ?? [];
  const earlier = useRead(["baselines"], () => api.evals.list()).data?.data ?? [];
  const datasets = useDatasets().data?.map(({ id }) => id) ?? [];
  const targets = [
    ...(useAgents().data ?? []).map(({ id }) => ({ agent: id })),
    ...(useTasks().data ?? []).map(({ id }) => ({ task: id })),
    ...prompts.map(({ id }) => ({ prompt: id })),
  ];
  const whats = [
    ...defined.map(({ id }) => option({ eval: id }, `${id} (defined in code)`)),
    ...targets.map((target) => option({ target }, `The ${targetName(target)}`)),
  ];
  const [what, setWhat] = useState<string>();
  const chosen = what ?? whats[0]?.[0] ?? "{}";
  const inCode = defined.find(({ id }) => id === JSON.parse(chosen).eval);
  const versions = prompts.flatMap(({ id, code, override }) => [
    option({ [id]: code.version }, `${id} v${code.version} (code)`),
    ...(override ? [option({ [id]: override.version }, `${id} v${override.version} (override)`)] : []),
  ]);
  const baselines = earlier
    .filter(({ status }) => status === "completed")
    .map(({ id, name, label, createdAt }) => {
      const when = dateTime(createdAt, { dateStyle: "medium", timeStyle: "short" });
      return [id, [name, label, when].filter(Boolean).join(" · ")] as const;
    });
  return (
    <>
      <Select required name="what" label="Evaluate" options={whats} onChange={(event) => setWhat(event.target.value)} />
      <div className="pair">
        <Select
          name="dataset"
          label="Dataset"
          required={!inCode}
          options={[["", inCode ? "The eval's own" : "Choose…"], ...datasets]}
        />
        <Select
          name="prompt"
          label="Prompt version"
          options={[["", inCode ? "The eval's own" : "The one that serves everyone"], ...versions]}
        />
      </div>
      <Input
        name="scorers"
        label="Scorers"
        placeholder={inCode ? "The eval's own" : "The target's own"}
        hint="Or name some, with commas: exact-match, contains, tool-called."
      />
      <Input
        key={chosen}
        name="liveTools"
        label="Live tools"
        defaultValue={inCode?.liveTools.join(", ")}
        placeholder="None"
        hint="These run for real, with commas between them. Any other tool is mocked or denied."
      />
      <Select name="baseline" label="Compare with" options={[["", "Nothing"], ...baselines]} />
      <div className="pair">
        <Input name="label" label="Label" placeholder="Optional" />
        <Input
          name="trials"
          label="Trials for each case"
          type="number"
          min={1}
          placeholder={inCode ? "The eval's own" : "1"}
        />
      </div>
    </>
  );
}
