import { eq, lte } from "drizzle-orm";
import { deriveId } from "../engine/ids.ts";
import type { Host } from "../platform/host.ts";
import { NOBODY } from "../platform/owner.ts";
import { tasks } from "../tasks/definition.ts";
import { startLetter } from "../tasks/trigger.ts";
import { latestTime, nextTime } from "./cron.ts";
import { declaredSchedules, type SchedulePayload } from "./declared.ts";
import { schedules } from "./schema.ts";

/** Makes the stored schedules match the deployed code. One that has not changed keeps its next time. */
export function adoptDeclared({ storage: { db } }: Host, now: number): void {
  const stored = new Map(
    db
      .select()
      .from(schedules)
      .all()
      .map((row) => [row.id, row]),
  );
  for (const { id, task, pattern, timezone } of declaredSchedules()) {
    const row = stored.get(id);
    stored.delete(id);
    if (row?.pattern === pattern && row.timezone === timezone) continue;
    const set = { task: task.id, pattern, timezone, nextAt: nextTime({ pattern, timezone }, now) };
    db.insert(schedules)
      .values({ id, ...set })
      .onConflictDoUpdate({ target: schedules.id, set })
      .run();
  }
  for (const id of stored.keys()) db.delete(schedules).where(eq(schedules.id, id)).run();
}

/** Starts one run for each schedule that is due. After an outage, that is for the latest time missed. */
export function fireDue({ storage: { db }, outbox }: Host, now: number): void {
  for (const schedule of db.select().from(schedules).where(lte(schedules.nextAt, now)).all()) {
    const { id: scheduleId, task, timezone, lastAt } = schedule;
    const time = Math.max(Number(schedule.nextAt), latestTime(schedule, now) ?? 0);
    const payload: SchedulePayload = {
      timestamp: new Date(time),
      lastTimestamp: lastAt === null ? undefined : new Date(lastAt),
      timezone,
      scheduleId,
      externalId: undefined,
    };
    const runId = deriveId("run", scheduleId, time);
    outbox.post(`run:${runId}`, startLetter(tasks.get(task), payload, { runId, auth: NOBODY, scheduleId }));
    db.update(schedules)
      .set({ lastAt: time, nextAt: nextTime(schedule, now) })
      .where(eq(schedules.id, scheduleId))
      .run();
  }
}
