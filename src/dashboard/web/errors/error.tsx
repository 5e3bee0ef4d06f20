import { Link } from "wouter";
import { api } from "../api/client.ts";
import { LIVE, useList, useRead } from "../api/queries.ts";
import { count, shortId } from "../lib/format.ts";
import { originOf, path, useId } from "../lib/url.ts";
import { Status, Time } from "../ui/labels.tsx";
import { Card, Facts, Page } from "../ui/page.tsx";
import { Loaded } from "../ui/states.tsx";
import { ListTable, RowLink } from "../ui/table.tsx";
import { Value } from "../ui/value.tsx";
import { Triage } from "./triage.tsx";

export default function ErrorPage() {
  const id = useId();
  const every = LIVE * 3;
  const error = useRead(["error", id], () => api.errors.retrieve(id), { every });
  const failures = useList(["failures", id], (cursor) => api.errors.failures(id, { cursor }), { every });
  return (
    <Page
      layout="document"
      parent={["Errors", "/errors"]}
      title={error.data?.name ?? "Error"}
      badge={error.data && <Status of={error.data.status} />}
      actions={error.data && <Triage error={error.data} />}
    >
      <Loaded from={error} noun="error">
        {({ task, agent, message, firstSeenAt, lastSeenAt, count: times }) => (
          <>
            <Facts
              row
              items={{
                Task: task && <Link href={path`/runs?task=${task}&failed=true`}>{task}</Link>,
                Agent: agent && <Link href={path`/sessions?agent=${agent}`}>{agent}</Link>,
                Times: count(times),
                "First seen": <Time at={firstSeenAt} />,
                "Last seen": <Time at={lastSeenAt} />,
              }}
            />
            <Value label="Latest message" value={message ?? undefined} />
            <Card title="Occurrences">
              <ListTable
                label="Occurrences"
                list={failures}
                keyOf={({ runId, turnId, failedAt }) => `${runId} ${turnId} ${failedAt}`}
                empty={<p className="padded dim">The runs and turns that failed with it have been erased.</p>}
                columns={[
                  {
                    name: "Where",
                    cell: (one) => <RowLink href={originOf(one)}>{shortId(one.runId ?? one.chatId ?? "")}</RowLink>,
                  },
                  { name: "Message", look: ["grow", "dim"], cell: ({ message }) => message },
                  {
                    name: "Deployment",
                    look: ["extra", "dim"],
                    cell: ({ deployment }) => <code>{deployment?.slice(0, 8)}</code>,
                  },
                  { name: "When", look: ["number", "dim"], cell: ({ failedAt }) => <Time at={failedAt} /> },
                ]}
              />
            </Card>
          </>
        )}
      </Loaded>
    </Page>
  );
}
