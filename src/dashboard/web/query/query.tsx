import { Download } from "lucide-react";
import { api } from "../api/client.ts";
import { useRead } from "../api/queries.ts";
import { useParams } from "../lib/url.ts";
import { Action } from "../ui/actions.tsx";
import { Button } from "../ui/button.tsx";
import { Page } from "../ui/page.tsx";
import { Loaded } from "../ui/states.tsx";
import { Builder } from "./builder.tsx";
import { type Draft, EXAMPLES, PARTS, toQuery } from "./question.ts";
import { Result } from "./result.tsx";

async function download(draft: Draft): Promise<void> {
  // Excel reads a file as UTF-8 only if it begins with this mark.
  const file = new Blob(["\ufeff", await api.traces.csv(toQuery(draft))], { type: "text/csv" });
  const link = Object.assign(document.createElement("a"), {
    href: URL.createObjectURL(file),
    download: `${draft.from}.csv`,
  });
  link.click();
  URL.revokeObjectURL(link.href);
}

export default function QueryPage() {
  const [params, setParams] = useParams(...PARTS);
  const draft = params.from ? params : (EXAMPLES["Spend by model"] as Draft);
  const result = useRead(["own query", draft], async () => api.traces.query(toQuery(draft)));
  const ask = (next: Draft) => {
    if (PARTS.every((part) => next[part] === draft[part])) result.refetch();
    setParams(Object.fromEntries(PARTS.map((part) => [part, next[part]])));
  };
  return (
    <Page
      title="Query"
      layout="document"
      actions={
        <Action
          route="POST /v1/query"
          label="Download CSV"
          icon={Download}
          disabled={!result.data}
          run={() => download(draft)}
        />
      }
      toolbar={Object.entries(EXAMPLES).map(([name, example]) => (
        <Button key={name} className="chip" label={name} onClick={() => ask(example)} />
      ))}
    >
      <Builder key={JSON.stringify(draft)} draft={draft} onAsk={ask} />
      <Loaded from={result}>{(data) => <Result result={data} draft={draft} />}</Loaded>
    </Page>
  );
}
