import { z } from "zod";
import { deriveId } from "../engine/ids.ts";
import { journaled, newId } from "../engine/step.ts";
import { quote, StintError } from "../engine/stint-error.ts";
import { clock } from "../platform/clock.ts";
import { cursorAfter, type Page, readCursor } from "../platform/http.ts";
import { checkInput } from "../platform/input.ts";
import { findRun } from "../tasks/control.ts";
import { tasks } from "../tasks/definition.ts";
import { handleFor, type RunHandle, startNow } from "../tasks/starting.ts";
import { refuseInTrial } from "../tasks/trials.ts";
import { runLetter } from "./book.ts";
import { isScheduledTask, scheduledTask } from "./declared.ts";
import { callScheduler } from "./object.ts";
import {
  changeScheduleBody,
  createScheduleBody,
  type NewSchedule,
  type ScheduleChange,
  type ScheduleOptions,
  type ScheduleResource,
  scheduleListQuery,
  toResource,
} from "./resources.ts";

/** `request` has the id for one with no deduplication key. */
export async function createSchedule(
  options: NewSchedule,
  request?: { id: string; origin: string },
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
  if (request && deduplicationKey === undefined) {
    return toResource(await callScheduler((scheduler) => scheduler.createOnce(request.id, options, request.origin)));
  }
  const id =
    deduplicationKey === undefined
      ? newId("sched", JSON.stringify(options))
      : deriveId("sched", task, deduplicationKey);
  return toResource(await callScheduler((scheduler) => scheduler.upsert(id, options, request?.origin ?? null)));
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
export async function runSchedule(id: string, runId: string): Promise<RunHandle> {
  const schedule = await callScheduler((scheduler) => scheduler.read(id));
  const started = await startNow(runLetter(schedule, runId, clock.now()));
  // The run's own time, since a resend or a key in the schedule's options may have led to one that had already started.
  const at = (await findRun(started))?.run.createdAt;
  if (at !== undefined) await callScheduler((scheduler) => scheduler.noteExtraRun(id, at));
  return handleFor(started);
}

const readId = (id: string) => checkInput(z.string("Expected a schedule's id").trim(), id);

export const schedules = {
  task: scheduledTask,

  create: (options: ScheduleOptions): Promise<ScheduleResource> =>
    journaled("schedules.create", () => createSchedule(checkInput(createScheduleBody, options))),

  list: (
    query: { task?: string; externalId?: string; limit?: number; cursor?: string } = {},
  ): Promise<Page<ScheduleResource>> =>
    journaled("schedules.list", () => listSchedules(checkInput(scheduleListQuery, query))),

  retrieve: (id: string): Promise<ScheduleResource> => journaled("schedules.retrieve", () => readSchedule(readId(id))),

  /** `active: false` pauses it. Times that pass meanwhile are not made up. */
  update: (id: string, change: ScheduleChange): Promise<ScheduleResource> =>
    journaled("schedules.update", () => changeSchedule(readId(id), checkInput(changeScheduleBody, change))),

  delete: (id: string): Promise<void> => journaled("schedules.delete", () => deleteSchedule(readId(id))),

  runNow: (id: string): Promise<RunHandle> =>
    journaled("schedules.runNow", () => runSchedule(readId(id), newId("run", id))),
};
