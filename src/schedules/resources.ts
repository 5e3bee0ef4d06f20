import { z } from "@hono/zod-openapi";
import type { Duration } from "../engine/duration.ts";
import { iso } from "../platform/clock.ts";
import { anyJson, duration } from "../platform/http.ts";
import { tasks } from "../tasks/definition.ts";
import { type TriggerOptions, triggerOptionsSchema } from "../tasks/options.ts";
import { listQuery } from "../traces/resources.ts";
import type { Schedule } from "./schema.ts";

export interface ScheduleTiming {
  /** "skip" starts no run while the last one has yet to end. Default "allow". */
  overlap?: "allow" | "skip";
  /** Delays each run by up to this much, the same for one schedule every time, to spread many that share a time. */
  jitter?: Duration;
}

export interface ScheduleOptions extends ScheduleTiming {
  task: string;
  cron: string;
  timezone?: string;
  /** Creating another schedule for this task with this key updates this one. */
  deduplicationKey?: string;
  /** Yours, such as a tenant's id. Each run is given it. */
  externalId?: string;
  /** For each run. */
  options?: TriggerOptions;
}

export type ScheduleChange = Partial<Omit<ScheduleOptions, "task" | "deduplicationKey">> & { active?: boolean };

const name = z.string().min(1).max(256);
const overlap = z.enum(["allow", "skip"]);

export const createScheduleBody = z.strictObject({
  task: z.string(),
  cron: z.string().max(256),
  timezone: name.optional(),
  deduplicationKey: name.optional(),
  externalId: name.optional(),
  options: triggerOptionsSchema.optional(),
  overlap: overlap.optional(),
  jitter: duration.optional(),
});

export const changeScheduleBody = createScheduleBody
  .omit({ task: true, deduplicationKey: true })
  .extend({ active: z.boolean() })
  .partial();

export const previewQuery = z.object({ cron: createScheduleBody.shape.cron, timezone: name.optional() });
export const previewResource = z.object({ cron: z.string(), timezone: z.string(), times: z.array(z.string()) });

export const scheduleListQuery = listQuery.extend({ task: name.optional(), externalId: name.optional() });

export const scheduleResource = z
  .object({
    id: z.string(),
    task: z.string(),
    cron: z.string(),
    timezone: z.string(),
    declared: z.boolean(),
    active: z.boolean(),
    orphaned: z.boolean().describe("Its task is not deployed, so it starts no runs"),
    deduplicationKey: z.string().nullable(),
    externalId: z.string().nullable(),
    options: anyJson,
    overlap,
    jitterMs: z.number(),
    nextRun: z.string().nullable(),
    lastRun: z.string().nullable(),
    createdAt: z.string(),
  })
  .openapi("Schedule");

export type ScheduleResource = z.infer<typeof scheduleResource>;

export function toResource({
  pattern,
  origin,
  busyWith,
  nextAt,
  lastAt,
  createdAt,
  ...schedule
}: Schedule): ScheduleResource {
  const orphaned = tasks.find(schedule.task) === undefined;
  const times = { nextRun: iso(orphaned ? null : nextAt), lastRun: iso(lastAt), createdAt: iso(createdAt) };
  return { ...schedule, cron: pattern, orphaned, ...times };
}
