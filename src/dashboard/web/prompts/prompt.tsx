import { Percent, Undo2 } from "lucide-react";
import { api } from "../api/client.ts";
import { SLOW, useList, useRead } from "../api/queries.ts";
import type { Prompt, PromptChange } from "../api/types.ts";
import { NONE, sentence } from "../lib/format.ts";
import { useId } from "../lib/url.ts";
import { FormAction } from "../ui/actions.tsx";
import { Time } from "../ui/labels.tsx";
import { Card, Page } from "../ui/page.tsx";
import { Loaded, Notice } from "../ui/states.tsx";
import { Steady } from "../ui/steady.tsx";
import { type Column, ListTable } from "../ui/table.tsx";
import { Compare } from "./compare.tsx";
import { OverrideEditor } from "./editor.tsx";
import { asSeen, Reason, Share } from "./rollout.tsx";
import { Versions } from "./versions.tsx";

const HISTORY: Column<PromptChange>[] = [
  { name: "Change", cell: ({ action }) => sentence(action) },
  {
    name: "Version",
    cell: ({ version, percentage }) => `v${version}${percentage === null ? "" : ` at ${percentage}%`}`,
  },
  { name: "Reason", look: ["grow", "dim", "extra"], cell: ({ reason }) => <span title={reason ?? ""}>{reason}</span> },
  { name: "By", look: ["extra", "dim"], cell: ({ actor }) => actor ?? NONE },
  { name: "When", look: ["number", "dim"], cell: ({ createdAt }) => <Time at={createdAt} /> },
];

export default function PromptPage() {
  const id = useId();
  const prompt = useRead(["prompt", id], () => api.prompts.retrieve(id), { every: SLOW });
  const versions = useList(["prompt versions", id], (cursor) => api.prompts.versions(id, { cursor }));
  const history = useList(["prompt history", id], (cursor) => api.prompts.history(id, { cursor }));
  return (
    <Page
      title={id}
      parent={["Prompts", "/prompts"]}
      layout="document"
      actions={prompt.data && <OverrideEditor prompt={prompt.data} />}
    >
      <Loaded from={prompt}>
        {(data) => (
          <>
            {data.description && <p className="lead">{data.description}</p>}
            <Steady className="contents">
              <Serving prompt={data} />
            </Steady>
            <Versions prompt={data} versions={versions} />
            <Compare prompt={data} versions={versions.data ?? []} />
            <Card title="History">
              <ListTable label="History" list={history} columns={HISTORY} keyOf={(_, index) => index} />
            </Card>
          </>
        )}
      </Loaded>
    </Page>
  );
}

function Serving({ prompt }: { prompt: Prompt }) {
  const { id, code, override } = prompt;
  if (!override) return null;
  const { version, percentage, problem, actor, reason, updatedAt } = override;
  const controls = (
    <div className="actions">
      <FormAction
        route="PUT /v1/prompts/{id}/override"
        label="Change share"
        icon={Percent}
        title={`Who gets v${version}`}
        submit="Save share"
        done="Saved. It takes effect within 10 seconds"
        run={(form) =>
          api.prompts.override(id, {
            ...asSeen(prompt),
            percentage: form.number("percentage"),
            reason: form.text("reason"),
          })
        }
      >
        <Share initial={percentage} />
        <Reason />
      </FormAction>
      <FormAction
        route="DELETE /v1/prompts/{id}/override"
        label="Remove override"
        icon={Undo2}
        title="Go back to the code's prompt?"
        submit="Remove override"
        done="Removed the override"
        run={(form) => api.prompts.removeOverride(id, { ...asSeen(prompt), reason: form.text("reason") })}
      >
        <p>{`Everyone gets v${code.version}. v${version} is kept, and can be served again.`}</p>
        <Reason />
      </FormAction>
    </div>
  );
  return (
    <Notice tone={problem ? "warn" : "info"} action={controls}>
      <strong>
        {problem
          ? `The override is ignored. ${problem}`
          : `Override v${version} serves ${percentage}% of chats and runs.`}
      </strong>
      <p>
        Set by {actor} <Time at={updatedAt} />
        {reason && `: ${reason}`}
      </p>
    </Notice>
  );
}
