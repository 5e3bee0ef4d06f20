import { type ModelPrice, setPrices } from "../ai/prices.ts";
import { watchPlainCalls } from "../ai/telemetry.ts";
import { configureAudit } from "../audit/log.ts";
import { ACCESS_OPTIONS, type AccessOptions, configureAccess } from "../auth/settings.ts";
import { type Agent, agentDefinition } from "../chat/agent.ts";
import { agents } from "../chat/definition.ts";
import { titleOlderChats } from "../chat/older-titles.ts";
import { subagentTask } from "../chat/subagent.ts";
import { type Duration, toMilliseconds } from "../engine/duration.ts";
import { redaction } from "../engine/redaction.ts";
import { quote, StintError } from "../engine/stint-error.ts";
import { configureEvals, type EvalAppOptions } from "../evals/definition.ts";
import { evalTasks } from "../evals/tasks.ts";
import { watchBindings } from "../platform/bare-io.ts";
import { env, report } from "../platform/env.ts";
import { checkOptions } from "../platform/input.ts";
import type { Place } from "../platform/owner.ts";
import { configurePlacement, type Placement } from "../platform/placement.ts";
import { Registry } from "../platform/registry.ts";
import { recordPrompts } from "../prompts/cache.ts";
import { configurePrompts, type PromptAppOptions } from "../prompts/options.ts";
import { declaredSchedules } from "../schedules/declared.ts";
import { tickSchedules } from "../schedules/object.ts";
import { bulkTask } from "../tasks/bulk.ts";
import { consume, isHint } from "../tasks/consumer.ts";
import { checkPlace, tasks } from "../tasks/definition.ts";
import { HOOK_NAMES, type Hooks } from "../tasks/hook-types.ts";
import { hooksTask } from "../tasks/hooks.ts";
import { settings } from "../tasks/settings.ts";
import { type AnyTask, taskDefinition } from "../tasks/task.ts";
import { undoTask } from "../tasks/undo.ts";
import { sweep } from "../traces/deleting.ts";
import { redactFully } from "../traces/privacy.ts";
import { configureTraces, TRACE_OPTIONS, type TraceOptions } from "../traces/settings.ts";
import { createApi } from "./api.ts";
import { mountPlugins, type Plugin } from "./plugin.ts";
import { wakeOverdue, wakeParked } from "./waking.ts";

/** Its hooks apply to every task, after the task's own. */
export interface AppOptions extends Hooks, TraceOptions, PromptAppOptions, EvalAppOptions, AccessOptions, Placement {
  agents?: Agent[];
  /** Agents that are only used through `asTool()`. No client can chat with them. */
  subagents?: Agent[];
  tasks?: AnyTask[];
  /** `dashboard()` from "stint/dashboard", and `mcp()` from "stint/mcp". */
  plugins?: Plugin[];
  /** Put before every route: "/stint" gives "/stint/v1/…". */
  basePath?: string;
  /** Where steps execute, for tasks that do not say. */
  runOn?: Place;
  /** Where the app is reached, such as "https://api.example.com", for the URLs of waitpoint tokens and of signing in. */
  publicUrl?: string;
  /** How long traces, finished runs, tokens, and the tombstones of erased chats are kept. Default 30 days. */
  retention?: Duration;
  /** How long the audit log keeps an entry. Default 365 days. */
  auditRetention?: Duration;
  /** Your own rates, by "model" or "provider:model". They come before the catalogue's. */
  prices?: Record<string, ModelPrice>;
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
  checkOptions("createApp", options, [
    "agents",
    "subagents",
    "tasks",
    "plugins",
    "basePath",
    "runOn",
    "publicUrl",
    "retention",
    "auditRetention",
    "prices",
    ...ACCESS_OPTIONS,
    "locationHint",
    "jurisdiction",
    ...TRACE_OPTIONS,
    "prompts",
    "models",
    "evals",
    ...HOOK_NAMES,
  ]);
  checkPlace(options.runOn);
  agents.set((options.agents ?? []).map(agentDefinition));
  const everyAgent = [...new Set([...(options.agents ?? []), ...(options.subagents ?? [])])].map(agentDefinition);
  new Registry("agent").set(everyAgent); // refuses two with one id
  tasks.set((options.tasks ?? []).map(taskDefinition), [
    hooksTask,
    bulkTask,
    undoTask,
    ...evalTasks,
    ...everyAgent.map(subagentTask),
  ]);
  Object.assign(settings, {
    // A consumer may run anywhere in the world.
    runOn: options.runOn ?? (options.jurisdiction ? "object" : undefined),
    hooks: options,
    retentionMs: readRetention(options.retention),
    publicUrl: readPublicUrl(options.publicUrl),
    basePath: readBasePath(options.basePath),
    hasDashboard: options.plugins?.some((plugin) => plugin?.path === "/dashboard"),
  } satisfies typeof settings);
  configureAccess(options, settings.publicUrl);
  configurePlacement(options);
  configureAudit(options.auditRetention);
  configureTraces(options);
  redaction.apply = redactFully;
  setPrices(options.prices);
  watchPlainCalls();
  watchBindings(env);
  configurePrompts(options);
  configureEvals(options);
  const api = createApi(settings.basePath);
  mountPlugins(api, options.plugins ?? [], settings.basePath);
  let armed = tasks.all().length === 0 && !options.prompts?.length;

  return {
    async fetch(request, env, ctx) {
      // Cron triggers never fire under `wrangler dev`, so an isolate's first request does what a deploy calls for.
      if (!armed) {
        armed = true;
        const arming = Promise.all([
          declaredSchedules().length > 0 && tickSchedules(),
          wakeParked(),
          recordPrompts(),
        ]).catch((error) => {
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
      const sweeping = sweep(settings.retentionMs).catch((error) => report("could not delete old traces", error));
      const titling = titleOlderChats(100).catch((error) =>
        report("could not list the chats that lack a title", error),
      );
      await Promise.all([
        tickSchedules(scheduledTime),
        wakeOverdue(),
        wakeParked(),
        recordPrompts(),
        sweeping,
        titling,
      ]);
    },
  };
}

function readRetention(given: Duration = "30d"): number {
  const ms = toMilliseconds(given);
  if (ms >= 60_000) return ms;
  throw new StintError(
    "invalid_definition",
    "retention must be at least a minute, or a run could not be read when it ends.",
  );
}

function readPublicUrl(given: string | undefined): string | undefined {
  const url = given?.trim().replace(/\/+$/, "");
  if (url === undefined || (/^https?:\/\//i.test(url) && URL.canParse(url))) return url;
  throw new StintError(
    "invalid_definition",
    `publicUrl is ${quote(url)}. Use a full URL, such as "https://api.example.com".`,
  );
}

function readBasePath(given = ""): string {
  const segments = given.trim().split("/").filter(Boolean);
  if (segments.every((segment) => /^[\w.~-]+$/.test(segment))) return segments.map((segment) => `/${segment}`).join("");
  throw new StintError("invalid_definition", `basePath is ${quote(given)}. Use a plain path, such as "/stint".`);
}
