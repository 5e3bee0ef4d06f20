import { getTableColumns, sql } from "drizzle-orm";
import type { Statement } from "../platform/migrations.ts";
import type { SpanEvent } from "../traces/events.ts";
import { inPieces } from "../traces/pieces.ts";
import { figuresOf, isModelAttempt } from "../traces/projection.ts";
import { asJson, statement } from "../traces/store.ts";
import { keysCovering } from "./forget.ts";
import { bookings, FIGURES, forgotten, HOUR_MS, hours } from "./schema.ts";

const MAX_PARAMETER_CHARACTERS = 500_000;

export type Booking = typeof bookings.$inferSelect;

export function bookingOf(span: SpanEvent["row"]): Booking {
  const call = figuresOf(span);
  const used = span.status === "ok" || call.inputTokens !== null || call.outputTokens !== null;
  // An eval's case may name a customer, but it is the team that asked for it.
  const payer = span.evalId ? {} : { tenant: span.tenant, subject: span.subject ?? span.owner };
  return {
    tenant: payer.tenant ?? "",
    time: Math.floor(span.startedAt),
    id: span.id,
    subject: payer.subject ?? null,
    agent: span.agent ?? "",
    task: span.task ?? "",
    model: call.model,
    eval: Number(Boolean(span.evalId)),
    status: span.status,
    calls: 1,
    failedCalls: Number(span.status !== "ok"),
    unpricedCalls: Number(used && call.cost === null),
    inputTokens: call.inputTokens ?? 0,
    cachedInputTokens: call.cachedInputTokens ?? 0,
    cacheWriteTokens: call.cacheWriteTokens ?? 0,
    outputTokens: call.outputTokens ?? 0,
    reasoningTokens: call.reasoningTokens ?? 0,
    cost: call.cost ?? 0,
  };
}

/** Harmless to repeat: the first that is heard of an attempt's end stands. */
export function book(spans: SpanEvent["row"][]): Statement[] {
  const attempts = Map.groupBy(spans.filter(isModelAttempt), ({ id, startedAt }) => `${id}@${startedAt}`);
  const rows = [...attempts.values()].map(([span]) => {
    const booking = bookingOf(span as SpanEvent["row"]);
    return asJson({ ...booking, whose: keysCovering(booking) });
  });
  return inPieces(rows, MAX_PARAMETER_CHARACTERS, (row) => row.length).flatMap((piece) => add(`[${piece.join()}]`));
}

function add(json: string): Statement[] {
  const columns = getTableColumns(bookings);
  const names = Object.values(columns).map(({ name }) => name);
  const fields = Object.entries(columns).map(([field, { name }]) => `value ->> '${field}' AS ${name}`);
  const given = sql`(SELECT ${sql.raw(fields.join())}, value -> 'whose' AS whose FROM json_each(${json})) AS given`;

  const figures = FIGURES.map((figure) => columns[figure].name);
  const each = (write: (name: string) => string) => sql.raw(figures.map(write).join());
  const dimensions = sql`tenant, agent, task, model, eval`;
  const addToHours = sql`INSERT INTO ${hours} (time, ${dimensions}, ${each(String)})
    SELECT time - time % ${sql.raw(String(HOUR_MS))} AS hour, ${dimensions}, ${each((name) => `sum(${name})`)} FROM ${given}
    WHERE NOT EXISTS (SELECT 1 FROM ${bookings} WHERE tenant = given.tenant AND time = given.time AND id = given.id)
    GROUP BY hour, ${dimensions}
    ON CONFLICT DO UPDATE SET ${each((name) => `${name} = ${name} + excluded.${name}`)}`;

  const isForgotten = sql`EXISTS (SELECT 1 FROM ${forgotten}
    WHERE whose IN (SELECT value FROM json_each(given.whose)) AND time >= given.time)`;
  const values = names.map((name) => (name === "subject" ? sql`iif(${isForgotten}, NULL, subject)` : sql.raw(name)));
  const insert = sql`INSERT OR IGNORE INTO ${bookings} (${sql.raw(names.join())})
    SELECT ${sql.join(values, sql`, `)} FROM ${given}`;
  return [addToHours, insert].map(statement);
}
