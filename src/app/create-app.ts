import { type Agent, agentDefinition, agents } from "../chat/agent.ts";
import { quote, StintError } from "../engine/stint-error.ts";
import { clock } from "../platform/clock.ts";
import { report } from "../platform/env.ts";
import { checkOptions } from "../platform/input.ts";
import { wakeObject } from "../platform/mail.ts";
import type { Place } from "../platform/owner.ts";
import { declaredSchedules } from "../schedules/declared.ts";
import { tickSchedules } from "../schedules/object.ts";
import { consume, isHint } from "../tasks/consumer.ts";
import { checkPlace, tasks } from "../tasks/definition.ts";
import { type AnyTask, taskDefinition } from "../tasks/task.ts";
import { findOverdue } from "../traces/queries.ts";
import { createApi } from "./api.ts";

/** An alarm can be a minute late. Past this, it is taken for lost. */
const OVERDUE_MS = 2 * 60_000;

export interface AppOptions {
  agents?: Agent[];
  tasks?: AnyTask[];
  /** Put before every route: "/stint" gives "/stint/v1/…". */
  basePath?: string;
  /** Where steps execute, for tasks that do not say. */
  runOn?: Place;
}

/** A Worker's handlers. Export it as the default, or call them from your own. */
export interface App {
  fetch(request: Request, env: unknown, ctx: { waitUntil(promise: Promise<unknown>): void }): Promise<Response>;
  /** Leaves messages that are not Stint's alone. */
  queue(batch: { messages: readonly { body: unknown; ack(): void }[] }, env?: unknown, ctx?: unknown): Promise<void>;
  /** Safe to call from any cron trigger. */
  scheduled(controller: { scheduledTime: number }, env?: unknown, ctx?: unknown): Promise<void>;
}

export function createApp(options: AppOptions = {}): App {
  checkOptions("createApp", options, ["agents", "tasks", "basePath", "runOn"]);
  checkPlace(options.runOn);
  agents.set((options.agents ?? []).map(agentDefinition));
  tasks.set((options.tasks ?? []).map(taskDefinition));
  tasks.defaultPlace = options.runOn;
  const api = createApi(readBasePath(options.basePath));
  let armed = declaredSchedules().length === 0;

  return {
    async fetch(request, env, ctx) {
      // Cron triggers never fire under `wrangler dev`, so an isolate's first request starts the scheduler's own alarm.
      if (!armed) {
        armed = true;
        const arming = tickSchedules().catch((error) => {
          armed = false;
          report("could not start the schedules", error);
        });
        ctx.waitUntil(arming);
      }
      return api.fetch(request, env as object, ctx as ExecutionContext);
    },

    async queue({ messages }) {
      await Promise.all(
        messages.map(async (message) => {
          if (!isHint(message.body)) return;
          await consume(message.body);
          message.ack();
        }),
      );
    },

    async scheduled({ scheduledTime }) {
      await Promise.all([tickSchedules(scheduledTime), wakeOverdue()]);
    },
  };
}

/** The last resort for an object whose alarm was lost. */
async function wakeOverdue(): Promise<void> {
  try {
    await Promise.allSettled((await findOverdue(clock.now() - OVERDUE_MS)).map(wakeObject));
  } catch (error) {
    report("could not look for overdue work", error);
  }
}

function readBasePath(given = ""): string {
  const segments = given.trim().split("/").filter(Boolean);
  if (segments.every((segment) => /^[\w.~-]+$/.test(segment))) return segments.map((segment) => `/${segment}`).join("");
  throw new StintError("invalid_definition", `basePath is ${quote(given)}. Use a plain path, such as "/stint".`);
}
