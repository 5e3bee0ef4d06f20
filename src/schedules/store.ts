import { and, asc, eq, gt, lte, min, sql } from "drizzle-orm";
import { toMilliseconds } from "../engine/duration.ts";
import { deriveId, digest, digestOfValue } from "../engine/ids.ts";
import { toJson } from "../engine/json.ts";
import { quote, StintError } from "../engine/stint-error.ts";
import { encode } from "../engine/values.ts";
import { clock, iso } from "../platform/clock.ts";
import { NOBODY } from "../platform/context.ts";
import { Deletions } from "../platform/deletions.ts";
import type { Host } from "../platform/host.ts";
import { withTenant } from "../platform/tenant.ts";
import { tasks } from "../tasks/definition.ts";
import { resolveOptions, type TriggerOptions } from "../tasks/options.ts";
import type { StartEnvelope } from "../tasks/protocol.ts";
import { addressOf, startMessage } from "../tasks/starting.ts";
import { latestTime, nextTime, readCron } from "./cron.ts";
import { declaredSchedules, type SchedulePayload } from "./declared.ts";
import type { ScheduleChange } from "./resources.ts";
import { type Schedule, schedules } from "./schema.ts";

/** The rest wait for the next alarm, which comes at once, so that other requests get their turn. */
const MAX_FIRED_AT_ONCE = 500;
const MAX_OPTIONS_CHARACTERS = 16_000;

/** A schedule before any of its settings are given. */
export function blankSchedule(id: string, task: string, tenant: string | null = null): Schedule {
  const unset = { deduplicationKey: null, externalId: null, origin: null, nextAt: null, lastAt: null, busyWith: null };
  const defaults = {
    pattern: "",
    timezone: "UTC",
    declared: false,
    active: true,
    options: {},
    overlap: "allow",
    jitterMs: 0,
  } as const;
  return { id, task, tenant, ...unset, ...defaults, lastExtraAt: null, revision: 0, createdAt: clock.now() };
}

/** Checks a change and applies it. The next time stands unless the timing has changed, so an upsert skips no run. */
export function changed(before: Schedule, change: ScheduleChange): Schedule {
  const { cron = before.pattern, timezone = before.timezone, jitter, options, ifRevision, ...rest } = change;
  const given = Object.fromEntries(Object.entries(rest).filter(([, value]) => value !== undefined));
  const after: Schedule = {
    ...before,
    ...given,
    ...readCron({ pattern: cron, timezone: timezone ?? "UTC" }),
    jitterMs: jitter === undefined ? before.jitterMs : toMilliseconds(jitter ?? "0s"),
    options: options === undefined ? before.options : checkedOptions(before, options ?? {}),
  };
  if (settingsOf(after) !== settingsOf(before)) {
    if (ifRevision !== undefined && ifRevision !== before.revision) {
      const message =
        "Someone has changed this schedule since you read it, so nothing was saved. Open it again, and redo your change.";
      throw new StintError("schedule_conflict", message);
    }
    after.revision++;
  }
  const same = after.pattern === before.pattern && after.timezone === before.timezone && before.nextAt !== null;
  return { ...after, nextAt: !after.active ? null : same ? before.nextAt : nextTime(after, clock.now()) };
}

function settingsOf({ pattern, timezone, externalId, options, overlap, jitterMs }: Schedule): string {
  return digestOfValue([pattern, timezone, externalId, options, overlap, jitterMs]);
}

function checkedOptions({ task, tenant }: Schedule, options: TriggerOptions): TriggerOptions {
  if ((resolveOptions(options, { task, now: clock.now() }).tenant ?? tenant) !== tenant)
    throw new StintError("schedule_conflict", "A schedule's tenant never changes. Delete it, and create another.");
  const json = toJson(options);
  if (JSON.stringify(json).length <= MAX_OPTIONS_CHARACTERS) return json as TriggerOptions;
  throw new StintError(
    "too_large",
    `A schedule's options take at most ${MAX_OPTIONS_CHARACTERS} characters. Look the rest up by its externalId.`,
  );
}

export function runEnvelope(schedule: Schedule, runId: string, time: number): StartEnvelope {
  const { id: scheduleId, timezone, lastAt, externalId, origin, options } = schedule;
  const lastTimestamp = lastAt === null ? undefined : new Date(lastAt);
  const payload: SchedulePayload = {
    timestamp: new Date(time),
    lastTimestamp,
    timezone,
    scheduleId,
    externalId: externalId ?? undefined,
  };
  const message = startMessage(tasks().get(schedule.task), runId, options, {
    auth: withTenant(NOBODY, schedule.tenant),
    scheduleId,
    origin: origin ?? undefined,
  });
  return { message, value: encode(payload, "A schedule's payload") };
}

export function scheduleNotFound(id: string): StintError {
  return new StintError("schedule_not_found", `There is no schedule ${quote(id)}. GET /v1/schedules lists them.`);
}

/** Every schedule. Call its methods inside a commit. */
export class ScheduleStore {
  /** The code cannot change under a live object, so once is enough. */
  #adopted = false;

  constructor(private readonly host: Host) {}

  get #db() {
    return this.host.storage.db;
  }

  dueAt(): number | null {
    return (
      this.#db
        .select({ time: min(schedules.nextAt) })
        .from(schedules)
        .where(sql`${schedules.nextAt} IS NOT NULL`)
        .get()?.time ?? null
    );
  }

  find(id: string): Schedule | undefined {
    return this.#db.select().from(schedules).where(eq(schedules.id, id)).get();
  }

  get(id: string): Schedule {
    const schedule = this.find(id);
    if (schedule) return schedule;
    this.refuseIfDeleted(id);
    throw scheduleNotFound(id);
  }

  refuseIfDeleted(id: string): void {
    const at = new Deletions(this.host.storage).find(id);
    if (at !== undefined) throw new StintError("schedule_not_found", `This schedule was deleted at ${iso(at)}.`);
  }

  /** Keys were once stored with the spaces around them, which went into the id. */
  findByPaddedKey(task: string, key: string): Schedule | undefined {
    const bare = sql`trim(${schedules.deduplicationKey}, char(9, 10, 13, 32))`;
    const padded = sql`${schedules.deduplicationKey} <> ${bare}`;
    return this.#db
      .select()
      .from(schedules)
      .where(and(eq(schedules.task, task), padded, eq(bare, key)))
      .get();
  }

  page({
    tenant,
    task,
    externalId,
    after,
    limit,
  }: {
    tenant?: string;
    task?: string;
    externalId?: string;
    after?: string;
    limit: number;
  }): Schedule[] {
    const matching = and(
      tenant === undefined ? undefined : eq(schedules.tenant, tenant),
      task === undefined ? undefined : eq(schedules.task, task),
      externalId === undefined ? undefined : eq(schedules.externalId, externalId),
      after === undefined ? undefined : gt(schedules.id, after),
    );
    return this.#db.select().from(schedules).where(matching).orderBy(asc(schedules.id)).limit(limit).all();
  }

  put({ id, ...set }: Schedule): void {
    this.#db
      .insert(schedules)
      .values({ id, ...set })
      .onConflictDoUpdate({ target: schedules.id, set })
      .run();
  }

  delete(id: string): void {
    this.#db.delete(schedules).where(eq(schedules.id, id)).run();
    new Deletions(this.host.storage).add(id);
  }

  /** Makes the stored declared schedules match the deployed code. One that was paused stays paused. */
  adoptDeclared(): void {
    if (this.#adopted) return;
    this.#adopted = true;
    const stored = new Map(
      this.#db
        .select()
        .from(schedules)
        .where(sql`${schedules.declared} = 1`)
        .all()
        .map((row) => [row.id, row]),
    );
    for (const { id, task, ...change } of declaredSchedules()) {
      const before = stored.get(id);
      const after = changed(before ?? { ...blankSchedule(id, task), declared: true }, change);
      if (JSON.stringify(after) !== JSON.stringify(before)) this.put(after);
      stored.delete(id);
    }
    for (const id of stored.keys()) this.delete(id);
  }

  /** Starts one run for each schedule that is due. After an outage, that is for the latest time missed. */
  fireDue(now: number): void {
    const times = new Map<string, { latest: number | undefined; next: number | null }>();
    for (const schedule of this.#db
      .select()
      .from(schedules)
      .where(lte(schedules.nextAt, now))
      .limit(MAX_FIRED_AT_ONCE)
      .all()) {
      const timing = `${schedule.pattern} ${schedule.timezone}`;
      const { latest, next } = times.get(timing) ?? {
        latest: latestTime(schedule, now),
        next: nextTime(schedule, now),
      };
      times.set(timing, { latest, next });

      const skipped = !tasks().find(schedule.task) || (schedule.overlap === "skip" && schedule.busyWith !== null);
      const fired = skipped ? {} : this.#fire(schedule, Math.max(Number(schedule.nextAt), latest ?? 0));
      this.#db
        .update(schedules)
        .set({ ...fired, nextAt: next })
        .where(eq(schedules.id, schedule.id))
        .run();
    }
  }

  ended(id: string, runId: string): void {
    this.#db
      .update(schedules)
      .set({ busyWith: null })
      .where(and(eq(schedules.id, id), eq(schedules.busyWith, runId)))
      .run();
  }

  #fire(schedule: Schedule, time: number): Partial<Schedule> {
    const { id, overlap, jitterMs } = schedule;
    const runId = deriveId("run", id, time);
    const { message, value } = runEnvelope(schedule, runId, time);
    if (jitterMs > 0) {
      const offset = Number.parseInt(digest(id).slice(0, 12), 16) % jitterMs;
      message.options.startAt = (message.options.startAt ?? time) + offset;
    }
    if (overlap === "skip") message.watcher = { address: "scheduler:scheduler", journalId: id, key: runId };
    this.host.outbox.post(addressOf(message), { message, value });
    return { lastAt: time, busyWith: overlap === "skip" ? runId : null };
  }
}
