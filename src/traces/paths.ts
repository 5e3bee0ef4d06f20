import { type SQL, type SQLWrapper, sql } from "drizzle-orm";
import { digest } from "../engine/ids.ts";

/** Derived, so that a span which is reported twice is stored once. */
export function spanId(...parts: (string | number)[]): string {
  return digest(JSON.stringify(parts)).slice(0, 16);
}

export function entrySpanId(journalId: string, { key, attempt }: { key: string; attempt: number }): string {
  return spanId(journalId, key, attempt);
}

/** Numbers of one width sort as text. */
function sortable(number: number, width: number): string {
  return Math.round(number).toString(36).padStart(width, "0");
}

export function chatPath(chatId: string): string {
  return `${spanId("chat", chatId)}/`;
}

/** An action comes `before` the turn that will have the next number. */
export function turnPath(chatId: string, number: number, { before = false } = {}): string {
  return `${chatPath(chatId)}${sortable(number, 5)}${before ? "-" : ""}/`;
}

/** Subtasks sort as they were triggered. */
export function runPath(runId: string, order: number, parentPath = ""): string {
  return `${parentPath}${sortable(order * 1000, 10)}${spanId(runId).slice(0, 12)}/`;
}

/** Whether `column` is this path, or one beneath it. */
export function beneath(column: SQLWrapper, path: string | SQLWrapper): SQL {
  return sql`(${column} >= ${path} AND ${column} < ${path} || '~')`;
}
