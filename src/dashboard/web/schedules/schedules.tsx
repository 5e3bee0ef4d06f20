import { CalendarClock, Pause, Play, Trash2, Zap } from "lucide-react";
import { useLocation } from "wouter";
import { api, StintClientError } from "../api/client.ts";
import { LIVE, useList, useRead, useTasks } from "../api/queries.ts";
import type { Schedule } from "../api/types.ts";
import { shortId } from "../lib/format.ts";
import { path, useParams } from "../lib/url.ts";
import { Action, FormAction } from "../ui/actions.tsx";
import { FilterSelect, FilterText } from "../ui/filters.tsx";
import { Badge, Status, Time } from "../ui/labels.tsx";
import { Page } from "../ui/page.tsx";
import { Empty, Notice } from "../ui/states.tsx";
import { type Column, ListTable } from "../ui/table.tsx";
import { CreateSchedule, EditSchedule } from "./editor.tsx";
import { inWords } from "./words.ts";

const COLUMNS: Column<Schedule>[] = [
  {
    name: "Schedule",
    look: ["grow"],
    cell: ({ task, cron, timezone, declared, externalId }) => (
      <div className="two-lines">
        <span className="wrapping">
          <strong>{task}</strong> {externalId && <Badge>{externalId}</Badge>}
          {declared && <Badge tone="accent">In code</Badge>}
        </span>
        <small>{`${inWords(cron)} · ${timezone}`}</small>
      </div>
    ),
  },
  { name: "Cron", look: ["extra", "dim"], cell: ({ cron }) => <code>{cron}</code> },
  {
    name: "State",
    cell: ({ active, orphaned, nextRun }) => (
      <div className="two-lines">
        <Status of={orphaned ? "orphaned" : active ? "active" : "paused"} />
        {nextRun && (
          <small className="narrow">
            Next <Time at={nextRun} />
          </small>
        )}
      </div>
    ),
  },
  { name: "Last run", look: ["extra", "number", "dim"], cell: ({ lastRun }) => <Time at={lastRun} /> },
  { name: "Next run", look: ["extra", "number"], cell: ({ nextRun }) => <Time at={nextRun} /> },
  { name: "Actions", look: ["controls"], cell: (schedule) => <Controls schedule={schedule} /> },
];

export default function Schedules() {
  const [filter, setParams] = useParams("task", "externalId");
  const [{ id: linked }] = useParams("id");
  const list = useList(["schedules", filter], (cursor) => api.schedules.list({ ...filter, cursor }), {
    every: LIVE * 3,
  });
  const tasks = useTasks().data?.flatMap(({ id, scheduled }) => (scheduled ? id : [])) ?? [];
  return (
    <Page
      title="Schedules"
      actions={tasks.length > 0 && <CreateSchedule tasks={tasks} task={filter.task} />}
      toolbar={
        <>
          <FilterSelect
            label="Task"
            any="Any task"
            options={tasks}
            value={filter.task}
            onChange={(task) => setParams({ task })}
          />
          <FilterText
            label="External id"
            value={filter.externalId}
            onChange={(externalId) => setParams({ externalId })}
          />
        </>
      }
    >
      {linked && <IfDeleted id={linked} />}
      <ListTable
        label="Schedules"
        list={list}
        columns={COLUMNS}
        keyOf={({ id }) => id}
        empty={
          <Empty icon={CalendarClock} title="No schedules" code={'schedules.task({ id, cron: "0 9 * * 1-5", run })'}>
            Define a scheduled task with its cron, or leave the cron out and create its schedules here.
          </Empty>
        }
      />
    </Page>
  );
}

/** A run links to its schedule, which it may have outlived. */
function IfDeleted({ id }: { id: string }) {
  const { error } = useRead(["schedule", id], () => api.schedules.retrieve(id));
  if (!(error instanceof StintClientError && error.code === "schedule_not_found")) return null;
  return <Notice tone="warn">The schedule {shortId(id)} was deleted. The runs that it started are kept.</Notice>;
}

function Controls({ schedule }: { schedule: Schedule }) {
  const { id, active, declared, orphaned } = schedule;
  const [, navigate] = useLocation();
  const quiet = { bare: true, look: "quiet" } as const;
  return (
    <div className="actions folding">
      {!declared && <EditSchedule schedule={schedule} />}
      {!declared && (
        <FormAction
          {...quiet}
          route="DELETE /v1/schedules/{id}"
          label="Delete"
          icon={Trash2}
          title="Delete this schedule?"
          submit="Delete schedule"
          danger
          done="Deleted the schedule"
          run={() => api.schedules.delete(id)}
        >
          <p>It starts no more runs. Those that it has started are kept.</p>
        </FormAction>
      )}
      <FormAction
        {...quiet}
        route="POST /v1/schedules/{id}/run"
        label="Run now"
        icon={Zap}
        disabled={orphaned}
        title={`Run ${schedule.task} now?`}
        submit="Run now"
        run={async () => navigate(path`/runs/${(await api.schedules.run(id)).id}`)}
      >
        <p>This starts an extra run. The next time stays as it is.</p>
      </FormAction>
      <Action
        {...quiet}
        route="PATCH /v1/schedules/{id}"
        label={active ? "Pause" : "Resume"}
        icon={active ? Pause : Play}
        done={active ? "Paused the schedule" : "Resumed the schedule"}
        run={() => api.schedules.update(id, { active: !active })}
      />
    </div>
  );
}
