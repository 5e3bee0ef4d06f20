import { SquareTerminal } from "lucide-react";
import { Link } from "wouter";
import { api } from "../api/client.ts";
import { REAL_RUNS, SLOW, useRead, useTasks, useTraceQuery } from "../api/queries.ts";
import type { TaskInfo } from "../api/types.ts";
import { count, duration, percent, plural } from "../lib/format.ts";
import { figure } from "../lib/time-series.ts";
import { path } from "../lib/url.ts";
import { Badge } from "../ui/labels.tsx";
import { Page } from "../ui/page.tsx";
import { Empty, Loaded, Notice } from "../ui/states.tsx";
import { type Column, RowLink, Table } from "../ui/table.tsx";

export default function Tasks() {
  const versions = useRead(["versions"], () => api.tasks.versions(), { every: SLOW }).data ?? [];
  const day = useTraceQuery({
    from: "runs",
    where: REAL_RUNS,
    groupBy: "task",
    select: ["count", "mean(failed)", "p50(durationMs)"],
  });
  const stat = (id: string, column: string) => figure(day.data?.data.find(({ task }) => task === id)?.[column]);
  const all = useRead(["queues"], () => api.queues.list(), { every: SLOW }).data?.data;
  const isPaused = (queue: string) => all?.some(({ name, paused }) => paused && name === queue);
  const live = (id: string) => versions.reduce((sum, { task, liveRuns }) => sum + (task === id ? liveRuns : 0), 0);

  const columns: Column<TaskInfo>[] = [
    {
      name: "Task",
      look: ["grow"],
      cell: ({ id, description, queues }) => (
        <>
          <RowLink href={path`/tasks/${id}`}>{id}</RowLink> {queues.some(isPaused) && <Badge tone="warn">Paused</Badge>}
          <span className="after">{description}</span>
        </>
      ),
    },
    {
      name: "Trigger",
      look: ["extra"],
      cell: ({ scheduled }) => <Badge>{scheduled ? "Scheduled" : "On demand"}</Badge>,
    },
    { name: "Version", look: ["extra", "number"], cell: ({ version }) => `v${version}` },
    { name: "Unfinished", look: ["extra", "number"], cell: ({ id }) => count(live(id)) },
    { name: "Runs in 24h", look: ["number"], cell: ({ id }) => count(stat(id, "count") ?? 0) },
    { name: "Failed", look: ["number"], cell: ({ id }) => percent(stat(id, "mean(failed)")) },
    { name: "Median", look: ["extra", "number"], cell: ({ id }) => duration(stat(id, "p50(durationMs)")) },
  ];
  return (
    <Page title="Tasks">
      {versions
        .filter(({ deployed }) => !deployed)
        .map(({ task, version, liveRuns }) => (
          <Notice key={`${task}@${version}`} tone="warn">
            {`${task} v${version} is no longer deployed, and has `}
            <Link href={path`/runs?task=${task}`}>{plural(liveRuns, "unfinished run")}</Link>. Deploy it again, or
            cancel them.
          </Notice>
        ))}
      <Loaded from={useTasks()}>
        {(tasks) => (
          <Table
            label="Tasks"
            rows={tasks}
            columns={columns}
            keyOf={({ id }) => id}
            empty={
              <Empty
                icon={SquareTerminal}
                title="This app has no tasks"
                code="createApp({ tasks: [task({ id, run })] })"
              >
                Define one, give it to the app, and deploy.
              </Empty>
            }
          />
        )}
      </Loaded>
    </Page>
  );
}
