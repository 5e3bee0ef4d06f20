import { z } from "zod";
import { deriveId } from "../engine/ids.ts";
import { clock } from "../platform/clock.ts";
import { type TaskDefinition, tasks } from "../tasks/definition.ts";
import { type Task, type TaskOptions, task, taskDefinition } from "../tasks/task.ts";
import { type CronSpec, readCron } from "./cron.ts";

export interface SchedulePayload {
  /** The time that this run is for, whenever it really started. */
  timestamp: Date;
  /** The `timestamp` of the run before. */
  lastTimestamp: Date | undefined;
  timezone: string;
  scheduleId: string;
  externalId: string | undefined;
}

export interface ScheduledTaskOptions<Output> extends TaskOptions<SchedulePayload, Output> {
  /** A pattern in UTC, or a pattern and its time zone. */
  cron?: string | CronSpec;
}

// biome-ignore lint/suspicious/noConfusingVoidType: `void` is what lets `trigger()` be called with no argument
type ManualPayload = Partial<SchedulePayload> | void;

export interface Declared extends Required<CronSpec> {
  id: string;
  task: TaskDefinition;
}

const crons = new WeakMap<object, Required<CronSpec>>();

export const schedules = {
  /** A task that runs on a cron. Triggered by hand, whatever its payload leaves out is filled in. */
  task<Output>({ cron, ...options }: ScheduledTaskOptions<Output>): Task<ManualPayload, Output> {
    const spec = cron === undefined ? undefined : readCron(cron);
    const schema = z
      .object({
        timestamp: z.coerce.date().default(() => new Date(clock.now())),
        lastTimestamp: z.coerce.date().optional(),
        timezone: z.string().default(spec?.timezone ?? "UTC"),
        scheduleId: z.string().default(() => scheduleId(options.id)),
        externalId: z.string().optional(),
      })
      .prefault({});
    const defined = task({ ...options, schema: schema as z.ZodType<SchedulePayload, ManualPayload> });
    if (spec) crons.set(taskDefinition(defined), spec);
    return defined;
  },
};

function scheduleId(taskId: string): string {
  return deriveId("sched", taskId);
}

/** The schedules that the deployed code declares. */
export function declaredSchedules(): Declared[] {
  return tasks.all().flatMap((task) => {
    const spec = crons.get(task);
    return spec ? [{ ...spec, id: scheduleId(task.id), task }] : [];
  });
}
