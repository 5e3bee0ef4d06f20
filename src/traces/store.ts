import type { SQL } from "drizzle-orm";
import { SQLiteSyncDialect } from "drizzle-orm/sqlite-core";
import { drizzle } from "drizzle-orm/sqlite-proxy";
import * as MIGRATIONS from "../../migrations/index.js";
import { capabilities } from "../capability/capability.ts";
import { asError } from "../engine/errors.ts";
import { StintError } from "../engine/stint-error.ts";
import { env } from "../platform/env.ts";
import { CREATE_APPLIED, LIST_APPLIED, pendingStatements, type Statement } from "../platform/migrations.ts";
import { redact } from "../platform/secrets.ts";
import { type Driver, driver } from "./drivers.ts";

let migrated = false;

/** The store's own, and those of the tables that capabilities keep in it. */
export function traceMigrations() {
  return [MIGRATIONS.traces, ...capabilities().map(({ projection }) => projection?.migrations ?? {})];
}

async function migrate(run: Driver): Promise<void> {
  const listing = [CREATE_APPLIED, LIST_APPLIED].map((sql) => ({ sql, params: [] }));
  const [, applied = []] = await run(listing, "write");
  const pending = traceMigrations().flatMap((migrations) => pendingStatements(migrations, applied.flat()));
  if (pending.length > 0) await run(pending, "write");
  migrated = true;
}

export const execute: Driver = async (statements, mode) => {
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

const dialect = new SQLiteSyncDialect();

export function statement(query: SQL): Statement {
  const { sql, params } = dialect.sqlToQuery(query);
  return { sql, params };
}

/** Gives each row's cells the names of these columns, in camel case. */
export async function select<Row>(columns: string[], query: SQL): Promise<Row[]> {
  const fields = columns.map((column) => column.replace(/_(.)/g, (_, letter: string) => letter.toUpperCase()));
  const [rows = []] = await execute([statement(query)], "read");
  return rows.map((cells) => Object.fromEntries(fields.map((field, index) => [field, cells[index]])) as Row);
}

/** Half of a surrogate pair is not text that a server accepts. */
export function asJson(value: unknown): string {
  const json = JSON.stringify(value);
  // That is how one is written. A replacer is several times slower, so it is only for text that may have one.
  if (!/\\ud[89a-f]/.test(json)) return json;
  return JSON.stringify(value, (_, field) => (typeof field === "string" ? field.toWellFormed() : field));
}
