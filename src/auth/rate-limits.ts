import { digest } from "../engine/ids.ts";
import { StintError } from "../engine/stint-error.ts";
import { clock } from "../platform/clock.ts";
import { setting } from "../platform/config.ts";
import { Host } from "../platform/host.ts";
import { checkOptions } from "../platform/input.ts";
import type { Principal } from "../platform/principal.ts";
import { type SettingsPart, settingsPart } from "../platform/settings.ts";

const MINUTE_MS = 60_000;
const DEFAULTS = { chatsPerMinute: 60, runsPerMinute: 1000 };
/**
 * Below this share of a limit, a count is only in memory, so an ordinary person costs no write. An object sleeps after
 * 10 idle seconds at the soonest, so what it forgets in a minute stays under the limit.
 */
const UNSTORED_SHARE = 0.1;

export interface RateLimitOptions {
  /** For each subject of a public token or of `authenticate`. By default 60 and 1,000. `Infinity` lifts a limit. */
  rateLimits?: { chatsPerMinute?: number; runsPerMinute?: number };
}

export const rateLimits = setting(["rateLimits"], ({ rateLimits: given = {} }: RateLimitOptions) => {
  if (typeof given !== "object" || given === null)
    throw new StintError("invalid_definition", "rateLimits must be an object, such as { chatsPerMinute: 100 }.");
  checkOptions("rateLimits", given, Object.keys(DEFAULTS));
  const read = (name: keyof typeof DEFAULTS) => {
    const limit = given[name] ?? DEFAULTS[name];
    if (limit === Number.POSITIVE_INFINITY || (Number.isInteger(limit) && limit > 0)) return limit;
    throw new StintError("invalid_definition", `rateLimits.${name} must be a whole number above 0, or Infinity.`);
  };
  return { chats: read("chatsPerMinute"), runs: read("runsPerMinute") };
});

/** Counts new chats or runs against the caller's limit, or refuses them all. A repeat of `id` is not counted again. */
export async function countStarts(caller: Principal, what: "chats" | "runs", id: string, count = 1): Promise<void> {
  const limit = rateLimits()[what];
  if ((caller.kind !== "token" && caller.kind !== "user") || limit === Number.POSITIVE_INFINITY || count === 0) return;

  const rule = `One person can start at most ${limit} ${what} a minute, so nothing was started.`;
  if (count > limit)
    throw new StintError("limit_exceeded", `${rule} Send fewer at once.`, { retryAfter: MINUTE_MS / 1000 });
  // A token with no subject is known only by what it holds.
  const { tenant = null, subject } = caller.auth;
  const name = `starts/${digest(JSON.stringify([what, tenant, subject ?? caller]))}`;
  const waitMs = await settingsPart<StartCounter>(name).take(id, count, limit);
  if (waitMs === 0) return;
  const retryAfter = Math.ceil(waitMs / 1000);
  throw new StintError("limit_exceeded", `${rule} Try again in ${retryAfter} s.`, { retryAfter });
}

/** One subject's new chats or runs, in the minute that began with the first of them. Then it deletes itself. */
export class StartCounter implements SettingsPart {
  readonly #host: Host;
  readonly #counted = new Set<string>();
  #minute: { until: number; used: number };

  constructor(ctx: DurableObjectState) {
    this.#host = new Host(ctx, {
      dueAt: () => null,
      wake() {},
      expiry: { at: () => this.#minute.until, forget() {} },
    });
    this.#minute = this.#host.storage.readJson("minute") ?? { until: 0, used: 0 };
  }

  alarm(): void {
    this.#host.alarm();
  }

  /** Gives how long to wait, or 0 if they were counted. */
  take(id: string, count: number, limit: number): number {
    const now = clock.now();
    if (this.#minute.until <= now) {
      this.#minute = { until: now + MINUTE_MS, used: 0 };
      this.#counted.clear();
    }
    if (this.#counted.has(id)) return 0;
    if (this.#minute.used + count > limit) return this.#minute.until - now;

    this.#counted.add(id);
    this.#minute.used += count;
    if (this.#minute.used > limit * UNSTORED_SHARE)
      this.#host.commit(() => this.#host.storage.writeJson("minute", this.#minute));
    return 0;
  }
}
