import { eq, getTableColumns, getTableName } from "drizzle-orm";
import { drizzle } from "drizzle-orm/sqlite-proxy";
import { asError } from "../engine/errors.ts";
import { StintError } from "../engine/stint-error.ts";
import { env } from "../platform/env.ts";
import { CREATE_APPLIED, LIST_APPLIED, pendingStatements, type Statement } from "../platform/migrations.ts";
import { redact } from "../platform/secrets.ts";
import { type Driver, driver } from "./drivers.ts";
import { type EraseEvent, type RowEvent, type TableName, type TraceEvent, tables, traceMigrations } from "./schema.ts";

let migrated = false;

async function migrate(run: Driver): Promise<void> {
  const listing = [CREATE_APPLIED, LIST_APPLIED].map((sql) => ({ sql, params: [] }));
  const [, applied = []] = await run(listing, "write");
  const pending = pendingStatements(traceMigrations, applied.flat());
  if (pending.length > 0) await run(pending, "write");
  migrated = true;
}

const execute: Driver = async (statements, mode) => {
  const run = driver();
  try {
    // If another request is migrating too, one of them fails, and then finds nothing left to do.
    if (!migrated) await migrate(run).catch(() => migrate(run));
    return await run(statements, mode);
  } catch (error) {
    migrated = false; // it may come back empty
    if (error instanceof StintError) throw error;
    const advice = env.LIBSQL_URL ? "Check LIBSQL_URL and LIBSQL_AUTH_TOKEN." : "Try again shortly.";
    const message = `The trace store did not answer (${redact(asError(error).message)}). ${advice} Runs and chats go on, and their events wait.`;
    throw new StintError("unavailable", message);
  }
};

/** For reading. drizzle builds the SQL, and whichever driver is configured runs it. */
export const db = drizzle(async (sql, params) => {
  const [rows = []] = await execute([{ sql, params }], "read");
  return { rows };
});

/** drizzle wraps what a driver throws in an error that quotes the query. */
export function unwrapped<T>(query: PromiseLike<T>): Promise<T> {
  return Promise.resolve(query).catch((error) => {
    throw error.cause instanceof StintError ? error.cause : error;
  });
}

/** In order across erasures, since a chat's id can be used again after one. */
export async function writeEvents(events: TraceEvent[]): Promise<void> {
  const statements: Statement[] = [];
  const rows: RowEvent[] = [];
  const upserts = () =>
    [...Map.groupBy(rows.splice(0), ({ table }) => table)].map(([name, group]) => upsert(name, group));
  for (const event of events) {
    if (event.table === "erased") statements.push(...upserts(), ...erase(event));
    else rows.push(event);
  }
  await execute([...statements, ...upserts()], "write");
}

function erase({ row }: EraseEvent): Statement[] {
  const { runs, tags, chats, chatTags, approvals, spans } = tables;
  const own =
    "runId" in row
      ? [
          db.delete(runs).where(eq(runs.id, row.runId)),
          db.delete(tags).where(eq(tags.runId, row.runId)),
          db.delete(approvals).where(eq(approvals.runId, row.runId)),
        ]
      : [
          db.delete(chats).where(eq(chats.id, row.chatId)),
          db.delete(chatTags).where(eq(chatTags.chatId, row.chatId)),
          db.delete(approvals).where(eq(approvals.chatId, row.chatId)),
        ];
  return [...own, db.delete(spans).where(eq(spans.path, row.path))].map((query) => query.toSQL());
}

/** All rows travel as one JSON parameter, since a statement takes only 100. */
function upsert(name: TableName, events: RowEvent[]): Statement {
  const table = getTableName(tables[name]);
  const columns = Object.entries(getTableColumns(tables[name])).filter(([field]) => field !== "ordinal");
  const rows = events.map(({ row }) => {
    const fields: Record<string, unknown> = { ...row, size: JSON.stringify(row).length };
    return columns.map(([field, column]) => (fields[field] == null ? null : column.mapToDriverValue(fields[field])));
  });
  const names = columns.map(([, column]) => column.name);
  const sql = `INSERT INTO ${table} (${names.join(", ")})
    SELECT ${names.map((_, index) => `value ->> ${index}`).join(", ")} FROM json_each(?) WHERE true
    ON CONFLICT (id) DO UPDATE SET ${names.map((column) => `${column} = excluded.${column}`).join(", ")}
    WHERE excluded.revision > ${table}.revision`;
  const wellFormed = (_: string, value: unknown) => (typeof value === "string" ? value.toWellFormed() : value);
  return { sql, params: [JSON.stringify(rows, wellFormed)] };
}
