import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { Pencil, Plus } from "lucide-react";
import { useState } from "react";
import { api } from "../api/client.ts";
import type { Schedule } from "../api/types.ts";
import type { FormValues } from "../lib/form.ts";
import { dateTime, exactDuration } from "../lib/format.ts";
import { useSettled } from "../lib/settled.ts";
import { FormAction } from "../ui/actions.tsx";
import { Checkbox, Input, Options, Select } from "../ui/fields.tsx";
import { Time } from "../ui/labels.tsx";
import { Notice } from "../ui/states.tsx";
import { inWords } from "./words.ts";

const DAY_AND_TIME = { weekday: "short", month: "short", day: "numeric", hour: "2-digit", minute: "2-digit" } as const;

function read(form: FormValues) {
  return {
    cron: form.raw("cron"),
    timezone: form.text("timezone") ?? "UTC",
    externalId: form.text("externalId") ?? null,
    overlap: form.has("skip") ? ("skip" as const) : ("allow" as const),
    jitter: form.text("jitter") ?? null,
  };
}

export function CreateSchedule({ tasks, task }: { tasks: string[]; task?: string }) {
  return (
    <FormAction
      route="POST /v1/schedules"
      label="New schedule"
      icon={Plus}
      look="primary"
      title="New schedule"
      submit="Create schedule"
      done="Created the schedule"
      run={(form) => api.schedules.create({ task: form.raw("task"), ...read(form) })}
    >
      <Select name="task" label="Task" options={tasks} defaultValue={task} />
      <Fields />
    </FormAction>
  );
}

export function EditSchedule({ schedule }: { schedule: Schedule }) {
  return (
    <FormAction
      bare
      look="quiet"
      route="PATCH /v1/schedules/{id}"
      label="Edit"
      icon={Pencil}
      title={`Edit this schedule of ${schedule.task}`}
      submit="Save schedule"
      done="Saved the schedule"
      run={(form) => api.schedules.update(schedule.id, { ...read(form), ifRevision: form.number("revision") })}
    >
      <Fields schedule={schedule} />
    </FormAction>
  );
}

function Fields(props: { schedule?: Schedule }) {
  // As it was when the form opened, so that the server can tell if someone else has changed it since.
  const [schedule] = useState(props.schedule);
  const [cron, setCron] = useState(schedule?.cron ?? "0 9 * * 1-5");
  const [timezone, setTimezone] = useState(schedule?.timezone ?? Intl.DateTimeFormat().resolvedOptions().timeZone);
  return (
    <>
      {schedule && <input type="hidden" name="revision" value={schedule.revision} />}
      <div className="pair">
        <Input
          required
          name="cron"
          label="Cron"
          className="mono"
          hint="Minute, hour, day, month, weekday"
          value={cron}
          onChange={(event) => setCron(event.target.value)}
        />
        <Input
          name="timezone"
          label="Time zone"
          list="zones"
          value={timezone}
          onChange={(event) => setTimezone(event.target.value)}
        />
        <datalist id="zones">
          <Options options={Intl.supportedValuesOf("timeZone")} />
        </datalist>
      </div>
      <NextTimes cron={useSettled(cron)} timezone={useSettled(timezone.trim() || "UTC")} />
      <div className="pair">
        <Input
          name="externalId"
          label="External id"
          placeholder="Optional"
          hint="Given to each run, such as a report's id"
          defaultValue={schedule?.externalId ?? ""}
        />
        <Input
          name="jitter"
          label="Jitter"
          placeholder="None"
          hint="Delays each run by up to this, such as 10m"
          defaultValue={schedule?.jitterMs ? exactDuration(schedule.jitterMs) : ""}
        />
      </div>
      <Checkbox
        name="skip"
        label="Skip a time while the last run is still going"
        defaultChecked={schedule?.overlap === "skip"}
      />
    </>
  );
}

/** The server works them out, so they are the times at which it would fire. */
function NextTimes(spec: { cron: string; timezone: string }) {
  const { data, error } = useQuery({
    queryKey: ["next times", spec],
    queryFn: () => api.schedules.preview(spec),
    placeholderData: keepPreviousData,
    enabled: spec.cron.trim() !== "",
  });
  return (
    <div className="next-times" aria-live="polite">
      {error && <Notice tone="warn">{error.message}</Notice>}
      {data && !error && (
        <>
          <strong>{inWords(data.cron)}</strong>
          <ol aria-label="Next times">
            {data.times.map((time) => (
              <li key={time}>
                {dateTime(time, { ...DAY_AND_TIME, hourCycle: "h23", timeZone: data.timezone })}
                <Time at={time} />
              </li>
            ))}
          </ol>
        </>
      )}
    </div>
  );
}
