import { and, desc, eq, sql } from "drizzle-orm";
import type { Whose } from "../capability/erasure.ts";
import { chatPath } from "./paths.ts";
import { chats, runs } from "./schema.ts";
import { asJson, db, unwrapped } from "./store.ts";

/** A run or a chat, as the trace store lists it. */
export interface Listed {
  kind: "run" | "chat";
  id: string;
  source: string;
  path: string;
  task: string | null;
  createdAt: number;
}

function ownedBy(table: typeof runs | typeof chats, { tenant, subject }: Whose) {
  return and(
    tenant === undefined ? undefined : eq(table.tenant, tenant),
    subject === undefined ? undefined : eq(table.owner, subject),
  );
}

/** Newest first, so a subtask comes before what started it. */
export async function listOwned(kind: Listed["kind"], whose: Whose, limit: number, after?: Listed): Promise<Listed[]> {
  const table = kind === "run" ? runs : chats;
  const { id, source, createdAt } = table;
  const none = sql<null>`NULL`;
  const rows = await unwrapped(
    db
      .select({
        id,
        source,
        createdAt,
        path: kind === "run" ? runs.path : none,
        task: kind === "run" ? runs.task : none,
      })
      .from(table)
      .where(and(ownedBy(table, whose), after && sql`(${createdAt}, ${id}) < (${after.createdAt}, ${after.id})`))
      .orderBy(desc(createdAt), desc(id))
      .limit(limit),
  );
  return rows.map((row) => ({ ...row, kind, path: row.path ?? chatPath(row.id) }));
}

/** Those of these ids that name a run or a chat of theirs. */
export async function ownedAmong(whose: Whose, ids: string[]): Promise<Set<string>> {
  if (ids.length === 0) return new Set();
  const find = (table: typeof runs | typeof chats) => {
    const named = sql`${table.id} IN (SELECT value FROM json_each(${asJson(ids)}))`;
    return unwrapped(
      db
        .select({ id: table.id })
        .from(table)
        .where(and(named, ownedBy(table, whose))),
    );
  };
  return new Set((await Promise.all([find(runs), find(chats)])).flat().map(({ id }) => id));
}
