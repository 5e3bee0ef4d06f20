import { z } from "zod";
import { deriveId } from "../engine/ids.ts";
import { journaled, newId } from "../engine/step.ts";
import { quote, StintError } from "../engine/stint-error.ts";
import { clock } from "../platform/clock.ts";
import { cursorAfter, type Page, readCursor } from "../platform/http.ts";
import { checkInput } from "../platform/input.ts";
import { tasks } from "../tasks/definition.ts";
import { handleFor, type RunHandle, startNow } from "../tasks/starting.ts";
import { refuseInTrial } from "../tasks/trials.ts";
import { runLetter } from "./book.ts";
import { isScheduledTask, scheduledTask } from "./declared.ts";
import { callScheduler } from "./object.ts";
import {
  changeScheduleBody,
  createScheduleBody,
  type ScheduleChange,
  type ScheduleOptions,
  type ScheduleResource,
  scheduleListQuery,
  toResource,
} from "./resources.ts";

export async function createSchedule(
  options: ScheduleOptions,
  origin: string | null = null,
): Promise<ScheduleResource> {
  refuseInTrial("create a schedule");
  const { task, deduplicationKey } = options;
  // A schedule's payload is fixed, and is not put through the task's schema.
  if (tasks.get(task).schema && !isScheduledTask(task)) {
    throw new StintError(
      "invalid_request",
      `Task ${quote(task)} takes a payload of its own. Define it with schedules.task() to schedule it.`,
    );
  }
  const id =
    deduplicationKey === undefined
      ? newId("sched", JSON.stringify(options))
      : deriveId("sched", task, deduplicationKey);
  return toResource(await callScheduler((scheduler) => scheduler.upsert(id, options, origin)));
}

export async function listSchedules({
  cursor,
  limit,
  ...filter
}: z.infer<typeof scheduleListQuery>): Promise<Page<ScheduleResource>> {
  const after = cursor === undefined ? undefined : readCursor(cursor, z.string());
  const rows = await callScheduler((scheduler) => scheduler.list({ ...filter, after, limit: limit + 1 }));
  return {
    data: rows.slice(0, limit).map(toResource),
    nextCursor: cursorAfter(rows, limit, ({ id }) => id),
  };
}

export async function readSchedule(id: string): Promise<ScheduleResource> {
  return toResource(await callScheduler((scheduler) => scheduler.read(id)));
}

export async function changeSchedule(id: string, change: ScheduleChange): Promise<ScheduleResource> {
  refuseInTrial("change a schedule");
  return toResource(await callScheduler((scheduler) => scheduler.change(id, change)));
}

export function deleteSchedule(id: string): Promise<void> {
  return callScheduler((scheduler) => scheduler.remove(id));
}

/** An extra run, which leaves the schedule's own times as they are. */
export async function runSchedule(id: string): Promise<RunHandle> {
  const schedule = await callScheduler((scheduler) => scheduler.read(id));
  return handleFor(await startNow(runLetter(schedule, newId("run", id), clock.now())));
}

export const schedules = {
  task: scheduledTask,

  create: (options: ScheduleOptions): Promise<ScheduleResource> =>
    journaled("schedules.create", () => createSchedule(checkInput(createScheduleBody, options))),

  list: (
    query: { task?: string; externalId?: string; limit?: number; cursor?: string } = {},
  ): Promise<Page<ScheduleResource>> =>
    journaled("schedules.list", () => listSchedules(checkInput(scheduleListQuery, query))),

  retrieve: (id: string): Promise<ScheduleResource> => journaled("schedules.retrieve", () => readSchedule(id)),

  /** `active: false` pauses it. Times that pass meanwhile are not made up. */
  update: (id: string, change: ScheduleChange): Promise<ScheduleResource> =>
    journaled("schedules.update", () => changeSchedule(id, checkInput(changeScheduleBody, change))),

  delete: (id: string): Promise<void> => journaled("schedules.delete", () => deleteSchedule(id)),

  runNow: (id: string): Promise<RunHandle> => journaled("schedules.runNow", () => runSchedule(id)),
};
