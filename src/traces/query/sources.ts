import { type SQL, sql } from "drizzle-orm";
import { RUN_STATUSES } from "../../platform/run-status.ts";
import { overCalls, SPEND } from "../costs.ts";
import { type Place, rowsNear } from "../packs/reading.ts";
import { beneath } from "../paths.ts";
import { runs, scores } from "../schema.ts";
import type { Window } from "../window.ts";

export interface Field {
  type: "text" | "number" | "time";
  /** Over the source's table, named `item`. */
  value: SQL;
  /** For a field that has several values in one row. */
  join?: SQL;
  /** All that it can be, so that a filter on anything else is an error rather than an empty result. */
  choices?: readonly string[];
}

export interface Source {
  /** At least the rows in this window. */
  table(window: Window): SQL;
  /** What `since`, `until` and `bucket` apply to. */
  time: SQL;
  fields: Record<string, Field>;
}

const column = (name: string) => sql.raw(`item.${name.replace(/[A-Z]/g, (capital) => `_${capital.toLowerCase()}`)}`);

function columns(type: Field["type"], ...names: string[]): Record<string, Field> {
  return Object.fromEntries(names.map((name) => [name, { type, value: column(name) }]));
}

const number = (value: SQL): Field => ({ type: "number", value });
const text = (value: SQL): Field => ({ type: "text", value });
const status = (choices: readonly string[]): Field => ({ ...text(column("status")), choices });
const spanStatus = status(["running", "ok", "error", "interrupted", "canceled"]);
const runStatus = status(RUN_STATUSES);
const tag: Field = { ...text(sql`tag.value`), join: sql`LEFT JOIN json_each(item.tags) AS tag` };
const elapsed = number(sql`item.ended_at - item.started_at`);
const inTree: Place = (path) => beneath(path, column("path"));

/** A score counts once for each version of each prompt that went into what was scored. */
function promptsScored(): Record<string, Field> {
  const join = sql`LEFT JOIN json_each(${overCalls(
    {
      value: sql`json_group_array(DISTINCT json_array(prompt, prompt_version)) FILTER (WHERE prompt IS NOT NULL)`,
      columns: ["prompt", "prompt_version"],
    },
    inTree,
  )}) AS used`;
  return {
    prompt: { ...text(sql`used.value ->> 0`), join },
    promptVersion: { ...number(sql`used.value ->> 1`), join },
  };
}

function spend(place: Place): Record<string, Field> {
  return Object.fromEntries(Object.entries(SPEND).map(([name, sum]) => [name, number(overCalls(sum, place))]));
}

const build = () =>
  ({
    runs: {
      table: () => sql`${runs}`,
      time: column("createdAt"),
      fields: {
        ...columns(
          "text",
          "id",
          "task",
          "agent",
          "owner",
          "tenant",
          "deployment",
          "parentRunId",
          "chatId",
          "scheduleId",
          "evalId",
        ),
        tag,
        status: runStatus,
        errorName: text(sql`item.error ->> 'name'`),
        ...columns("number", "version"),
        ...columns("time", "createdAt", "startedAt", "finishedAt"),
        durationMs: number(sql`item.finished_at - item.started_at`),
        queuedMs: number(sql`item.started_at - item.created_at`),
        failed: number(sql`item.status IN ('FAILED', 'CRASHED', 'TIMED_OUT', 'EXPIRED')`),
        // Its own, or a sum over runs would count each subtask again for each run above it.
        ...spend((path) => sql`${path} = item.path`),
        treeCost: number(overCalls(SPEND.cost, inTree)),
      },
    },
    turns: {
      table: (window) => rowsNear("turns", window),
      time: column("startedAt"),
      fields: {
        ...columns("text", "id", "chatId", "agent", "owner", "tenant", "deployment", "errorName"),
        tag,
        status: spanStatus,
        ...columns("time", "startedAt", "endedAt"),
        durationMs: elapsed,
        failed: number(sql`item.status = 'error'`),
        ...spend(inTree),
      },
    },
    modelCalls: {
      table: (window) => rowsNear("modelCalls", window),
      time: column("startedAt"),
      fields: {
        ...columns("text", "id", "runId", "chatId", "turnId", "task", "agent", "owner", "tenant", "deployment"),
        ...columns("text", "operation", "provider", "model", "prompt", "finishReason", "evalId"),
        tag,
        status: spanStatus,
        ...columns("time", "startedAt", "endedAt"),
        ...columns("number", "promptVersion", "cost", "firstChunkMs"),
        ...columns("number", "inputTokens", "cachedInputTokens", "cacheWriteTokens", "outputTokens", "reasoningTokens"),
        durationMs: elapsed,
        failed: number(sql`item.status = 'error'`),
        unpricedCalls: number(sql`item.status = 'ok' AND item.cost IS NULL`),
      },
    },
    scores: {
      table: () => sql`${scores}`,
      time: column("createdAt"),
      fields: {
        ...columns("text", "runId", "chatId", "turnId", "task", "agent", "owner", "tenant", "evalId"),
        ...columns("text", "origin", "scorer", "reason", "error", "actor"),
        tag,
        ...columns("number", "value"),
        ...columns("time", "createdAt"),
        failed: number(sql`item.error IS NOT NULL`),
        ...promptsScored(),
      },
    },
  }) satisfies Record<string, Source>;

let built: ReturnType<typeof build> | undefined;

/** Built when a query first needs them, since that would be a millisecond of every start. */
export function sources() {
  built ??= build();
  return built;
}

export function listFields() {
  return Object.entries<Source>(sources()).map(([from, { fields }]) => ({
    from,
    fields: Object.entries(fields).map(([name, { type }]) => ({ name, type })),
  }));
}
