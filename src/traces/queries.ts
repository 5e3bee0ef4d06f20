import { z } from "@hono/zod-openapi";
import { and, asc, count, desc, eq, gte, inArray, isNull, lt, notLike, type SQL, sql } from "drizzle-orm";
import type { SQLiteColumn } from "drizzle-orm/sqlite-core";
import { iso } from "../platform/clock.ts";
import { type Page, readCursor, writeCursor } from "../platform/http.ts";
import type { Address } from "../platform/owner.ts";
import { approvals, chats, chatTags, runs, spans, tags } from "./schema.ts";
import { db, unwrapped } from "./store.ts";

interface Paging {
  limit: number;
  cursor?: string;
}

/** Well under the 10 MB that a libSQL server will answer with. */
const MAX_TRACE_PAGE_CHARACTERS = 2_000_000;
const MAX_OVERDUE = 200;
const MAX_PARKED = 1000;

function matches(column: SQLiteColumn, value: string | undefined): SQL | undefined {
  return value === undefined ? undefined : eq(column, value);
}

async function newestFirst<Table extends typeof runs | typeof chats | typeof approvals>(
  table: Table,
  { limit, cursor }: Paging,
  filters: (SQL | undefined)[],
): Promise<Page<Table["$inferSelect"]>> {
  const after = cursor === undefined ? undefined : readCursor(cursor, z.tuple([z.number(), z.string()]));
  const query = db
    .select()
    .from(table as typeof runs)
    .where(and(...filters, after && sql`(${table.createdAt}, ${table.id}) < (${after[0]}, ${after[1]})`))
    .orderBy(desc(table.createdAt), desc(table.id))
    .limit(limit + 1);
  const rows = await unwrapped(query);
  const last = rows.length > limit ? rows[limit - 1] : undefined;
  return { data: rows.slice(0, limit), nextCursor: last ? writeCursor([last.createdAt, last.id]) : null };
}

/** Stint's own tasks, whose ids begin with `$`, are listed only when asked for by name. */
export async function listRuns(query: Paging & { task?: string; status?: string; tag?: string }) {
  const { task, status, tag } = query;
  const page = await newestFirst(runs, query, [
    task === undefined ? notLike(runs.task, "$%") : eq(runs.task, task),
    matches(runs.status, status),
    tag === undefined ? undefined : inArray(runs.id, db.select({ id: tags.runId }).from(tags).where(eq(tags.tag, tag))),
  ]);
  const data = page.data.map(({ revision, dueAt, task, createdAt, startedAt, finishedAt, ...run }) => ({
    ...run,
    taskIdentifier: task,
    createdAt: iso(createdAt),
    startedAt: iso(startedAt),
    finishedAt: iso(finishedAt),
  }));
  return { ...page, data };
}

export async function listChats(query: Paging & { owner?: string; agents?: string[]; tag?: string }) {
  const { owner, agents, tag } = query;
  const tagged = (name: string) =>
    and(
      inArray(chats.id, db.select({ id: chatTags.chatId }).from(chatTags).where(eq(chatTags.tag, name))),
      sql`${name} IN (SELECT value FROM json_each(${chats.tags}))`,
    );
  const page = await newestFirst(chats, query, [
    matches(chats.owner, owner),
    agents && sql`${chats.agent} IN (SELECT value FROM json_each(${JSON.stringify(agents)}))`,
    tag === undefined ? undefined : tagged(tag),
  ]);
  const data = page.data.map(({ revision, dueAt, createdAt, updatedAt, expiresAt, ...chat }) => ({
    ...chat,
    createdAt: iso(createdAt),
    updatedAt: iso(updatedAt),
    expiresAt: iso(expiresAt),
  }));
  return { ...page, data };
}

export async function listApprovals(query: Paging & { status: string; chatId?: string; runId?: string }) {
  const filters = [
    matches(approvals.status, query.status),
    matches(approvals.chatId, query.chatId),
    matches(approvals.runId, query.runId),
  ];
  const page = await newestFirst(approvals, query, filters);
  const data = page.data.map(({ revision, createdAt, expiresAt, resolvedAt, ...approval }) => ({
    ...approval,
    requestedAt: iso(createdAt),
    expiresAt: iso(expiresAt),
    resolvedAt: iso(resolvedAt),
  }));
  return { ...page, data };
}

/** The spans of a run or chat and of everything beneath it, oldest first. */
export async function readTrace(path: string, { limit, cursor }: Paging) {
  const after = cursor === undefined ? undefined : readCursor(cursor, z.tuple([z.number(), z.number()]));
  const { ordinal, startedAt, size } = spans;
  const beneath = and(gte(spans.path, path), lt(spans.path, `${path}~`));
  const index = await unwrapped(
    db
      .select({ ordinal, startedAt, size })
      .from(spans)
      .where(and(beneath, after && sql`(${startedAt}, ${ordinal}) > (${after[0]}, ${after[1]})`))
      .orderBy(asc(startedAt), asc(ordinal))
      .limit(limit + 1),
  );

  let characters = 0;
  const chosen = index.slice(0, limit).filter((row) => {
    characters += row.size;
    return characters - row.size < MAX_TRACE_PAGE_CHARACTERS;
  });
  const rows = await unwrapped(
    db
      .select()
      .from(spans)
      .where(sql`${ordinal} IN (SELECT value FROM json_each(${JSON.stringify(chosen.map((row) => row.ordinal))}))`)
      .orderBy(asc(startedAt), asc(ordinal)),
  );
  const last = index.length > chosen.length ? chosen.at(-1) : undefined;
  return {
    data: rows.map(({ id, parentId, kind, name, status, startedAt, endedAt, attributes }) => {
      return { id, parentId, kind, name, status, startedAt: iso(startedAt), endedAt: iso(endedAt), attributes };
    }),
    nextCursor: last ? writeCursor([last.startedAt, last.ordinal]) : null,
  };
}

/** A sample of the objects whose work was due before `time`. At random, so that busy ones cannot hide a stuck one. */
export async function findOverdue(time: number): Promise<Address[]> {
  const find = async (kind: "run" | "chat", table: typeof runs | typeof chats) => {
    const query = db.select({ id: table.id }).from(table).where(lt(table.dueAt, time));
    const rows = await unwrapped(query.orderBy(sql`random()`).limit(MAX_OVERDUE));
    return rows.map(({ id }): Address => `${kind}:${id}`);
  };
  return [...(await find("run", runs)), ...(await find("chat", chats))];
}

export function countLiveRuns(): Promise<{ task: string; version: number; count: number }[]> {
  const { task, version } = runs;
  return unwrapped(
    db.select({ task, version, count: count() }).from(runs).where(isNull(runs.finishedAt)).groupBy(task, version),
  );
}

/** Parked runs whose version is one of these. */
export async function findParked(deployed: { id: string; version: number }[]): Promise<Address[]> {
  const names = JSON.stringify(deployed.map(({ id, version }) => `${id}@${version}`));
  const isDeployed = sql`${runs.task} || '@' || ${runs.version} IN (SELECT value FROM json_each(${names}))`;
  const query = db
    .select({ id: runs.id })
    .from(runs)
    .where(and(eq(runs.status, "PENDING_VERSION"), isDeployed));
  return (await unwrapped(query.limit(MAX_PARKED))).map(({ id }): Address => `run:${id}`);
}
