import { Play, SquareTerminal } from "lucide-react";
import { Link, useLocation } from "wouter";
import { api } from "../api/client.ts";
import { LIVE, SLOW, useChange, useRead, useTasks } from "../api/queries.ts";
import type { TaskInfo } from "../api/types.ts";
import { useCan } from "../api/viewer.ts";
import { FormValues } from "../lib/form.ts";
import { count } from "../lib/format.ts";
import { path, useId } from "../lib/url.ts";
import { RUN_COLUMNS } from "../runs/columns.tsx";
import { Button } from "../ui/button.tsx";
import { Input } from "../ui/fields.tsx";
import { Badge } from "../ui/labels.tsx";
import { Card, Page } from "../ui/page.tsx";
import { Empty, Loaded, Notice } from "../ui/states.tsx";
import { Table } from "../ui/table.tsx";
import { QueueTable } from "./queue-table.tsx";
import { readSchemaForm, SchemaForm } from "./schema-form.tsx";

export default function Task() {
  const id = useId();
  return (
    <Page title={id} parent={["Tasks", "/tasks"]} layout="document">
      <Loaded from={useTasks()}>
        {(tasks) => {
          const task = tasks.find((task) => task.id === id);
          if (task) return <Details task={task} />;
          return (
            <Empty icon={SquareTerminal} title="This task is not deployed">
              Its <Link href={path`/runs?task=${id}`}>runs</Link> may still be here.
            </Empty>
          );
        }}
      </Loaded>
    </Page>
  );
}

function Details({ task }: { task: TaskInfo }) {
  const { id } = task;
  const runs = useRead(["recent runs", id], () => api.runs.list({ task: id, limit: 10 }), { every: LIVE });
  const versions = useRead(["versions"], () => api.tasks.versions(), { every: SLOW });
  return (
    <>
      {task.description && <p className="lead">{task.description}</p>}
      <div className="beside">
        {useCan()("POST /v1/tasks/{task}/trigger") && (
          <Card title="Test" aside={task.scheduled && <Link href={path`/schedules?task=${id}`}>Its schedules</Link>}>
            <TestForm task={task} />
          </Card>
        )}
        <div className="stack">
          <Card title="Recent runs" aside={<Link href={path`/runs?task=${id}`}>See all</Link>}>
            <Loaded from={runs}>
              {({ data, nextCursor }) => (
                <Table
                  label="Recent runs"
                  rows={data}
                  hasMore={nextCursor !== null}
                  columns={RUN_COLUMNS.filter(({ name }) => name !== "Tags" && name !== "Run")}
                  keyOf={({ id }) => id}
                  empty={<p className="padded dim">It has not run yet.</p>}
                />
              )}
            </Loaded>
          </Card>
          <Card title="Versions in use">
            <Loaded from={versions}>
              {(all) => (
                <Table
                  label="Versions"
                  rows={all.filter((version) => version.task === id)}
                  keyOf={({ version }) => version}
                  columns={[
                    { name: "Version", cell: ({ version }) => `v${version}` },
                    {
                      name: "State",
                      look: ["grow"],
                      cell: ({ version, deployed }) =>
                        version === task.version ? (
                          <Badge tone="good">Takes new runs</Badge>
                        ) : (
                          <Badge tone={deployed ? "plain" : "warn"}>{deployed ? "Deployed" : "Not deployed"}</Badge>
                        ),
                    },
                    { name: "Unfinished runs", look: ["number"], cell: ({ liveRuns }) => count(liveRuns) },
                  ]}
                />
              )}
            </Loaded>
          </Card>
        </div>
      </div>
      {task.queues.length > 0 && (
        <Card title="Queues">
          <QueueTable only={task.queues} />
        </Card>
      )}
    </>
  );
}

function TestForm({ task: { id, payloadSchema } }: { task: TaskInfo }) {
  const [, navigate] = useLocation();
  const trigger = useChange(async (form: FormValues) => {
    const run = await api.tasks.trigger(id, readSchemaForm(payloadSchema, form, "Payload"), {
      delay: form.text("$delay"),
      concurrencyKey: form.text("$key"),
      tags: form.list("$tags"),
    });
    navigate(path`/runs/${run.id}`);
  });
  return (
    <form
      className="stack padded"
      onSubmit={(event) => {
        event.preventDefault();
        if (!trigger.isPending) trigger.mutate(new FormValues(event.currentTarget));
      }}
    >
      <SchemaForm schema={payloadSchema} label="Payload" />
      <details>
        <summary>Options</summary>
        <div className="stack">
          <Input name="$tags" label="Tags" hint="With commas between them." />
          <Input name="$delay" label="Delay" placeholder="10m" />
          <Input name="$key" label="Concurrency key" />
        </div>
      </details>
      {trigger.error && <Notice tone="bad">{trigger.error.message}</Notice>}
      <Button type="submit" look="primary" icon={Play} label="Run task" aria-busy={trigger.isPending} />
      <small className="dim">This is a real run, with real side effects.</small>
    </form>
  );
}
