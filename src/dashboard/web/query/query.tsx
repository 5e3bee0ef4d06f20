import { Download } from "lucide-react";
import { useRef } from "react";
import { api } from "../api/client.ts";
import { useRead } from "../api/queries.ts";
import { useParams } from "../lib/url.ts";
import { Action } from "../ui/actions.tsx";
import { Button } from "../ui/button.tsx";
import { Page } from "../ui/page.tsx";
import { Loaded } from "../ui/states.tsx";
import { toastNotice } from "../ui/toasts.tsx";
import { Builder } from "./builder.tsx";
import { type Draft, EXAMPLES, PARTS, toQuery } from "./question.ts";
import { Result } from "./result.tsx";

async function download(draft: Draft): Promise<void> {
  const onTruncated = () => toastNotice("The file lacks the rows past the limit. Raise it, or narrow the query.");
  // Excel reads a file as UTF-8 only if it begins with this mark.
  const file = new Blob(["\ufeff", await api.traces.csv(toQuery(draft), { onTruncated })], { type: "text/csv" });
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
  const form = useRef(() => draft);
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
          run={() => {
            // The file, the table and the form agree, even if the form was changed and not yet run.
            const asked = form.current();
            ask(asked);
            return download(asked);
          }}
        />
      }
      toolbar={Object.entries(EXAMPLES).map(([name, example]) => (
        <Button key={name} className="chip" label={name} onClick={() => ask(example)} />
      ))}
    >
      <Builder key={JSON.stringify(draft)} ref={form} draft={draft} onAsk={ask} />
      <Loaded from={result}>{(data) => <Result result={data} draft={draft} />}</Loaded>
    </Page>
  );
}
