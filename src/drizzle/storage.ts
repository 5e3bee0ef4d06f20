import { and, desc, eq, gt, gte, inArray, lt, type SQL, sql } from "drizzle-orm";
import type { BatchItem } from "drizzle-orm/batch";
import type { BaseSQLiteDatabase } from "drizzle-orm/sqlite-core";
import init from "../../migrations/transcripts/0001_init.sql";
import type { TranscriptChange } from "../chat/history/changes.ts";
import type { TranscriptStorage } from "../chat/storage/port.ts";
import { statementsOf } from "../platform/migrations.ts";
import { transcriptMessages as messages, transcriptPieces as pieces } from "./schema.ts";

/** At up to three bytes for each, within the 2 MB of a row in D1. */
const ROW_CHARACTERS = 500_000;
/** Within the 10 MB that a libSQL server will answer with. */
const PAGE_CHARACTERS = 2_000_000;

type Statement = BatchItem<"sqlite">;

/** What `drizzle()` returns for D1 or libSQL. It is loose because no two versions of drizzle have types that agree. */
type AnyDatabase = Record<keyof Database, (...args: never[]) => unknown>;

type Database = Pick<BaseSQLiteDatabase<"async", unknown>, "select" | "insert" | "delete" | "run"> & {
  batch(statements: [Statement, ...Statement[]]): Promise<unknown>;
};

/**
 * Keeps transcripts in D1 or libSQL, and creates its tables on first use. It takes a function because a client belongs
 * to the request or object that made it.
 */
export function drizzleStorage(connect: () => AnyDatabase): TranscriptStorage {
  let created = false;
  async function use<T>(work: (db: Database) => Promise<T>): Promise<T> {
    const db = connect() as Database;
    try {
      if (!created) for (const statement of statementsOf(init)) await db.run(sql.raw(statement));
      created = true;
      return await work(db);
    } catch (error) {
      created = false;
      // drizzle's own error quotes the query's parameters, which are people's messages.
      throw error instanceof Error && "params" in error && error.cause ? error.cause : error;
    }
  }

  return {
    load: (request) => use((db) => load(db, request)),
    save: ({ changes, signal, ...chat }) =>
      use(async (db) => {
        const [first, ...rest] = changes.flatMap((change) => statementsFor(db, chat, change));
        signal?.throwIfAborted();
        if (first) await db.batch([first, ...rest]);
      }),
  };
}

async function load(db: Database, { chatId, limit, cursor }: Parameters<TranscriptStorage["load"]>[0]) {
  const { id, position, size, owner, agent, body } = messages;
  const before = and(eq(messages.chatId, chatId), cursor === undefined ? undefined : lt(position, Number(cursor)));
  const heads = await db
    .select({ position, size, owner, agent })
    .from(messages)
    .where(before)
    .orderBy(desc(position))
    .limit(limit + 1);

  let characters = 0;
  const page = heads.slice(0, limit).filter((head, index) => {
    characters += head.size;
    return index === 0 || characters <= PAGE_CHARACTERS;
  });
  const oldest = page.at(-1);
  if (!oldest) return { messages: [], nextCursor: null };

  const rows = await db
    .select({ id, size, body })
    .from(messages)
    .where(and(before, gte(position, oldest.position)))
    .orderBy(position);
  const whole = rows.map(async (row) => {
    let json = row.body ?? "";
    for (let piece = 0; json.length < row.size; piece++) {
      const where = and(eq(pieces.chatId, chatId), eq(pieces.id, row.id), eq(pieces.piece, piece));
      const [next] = await db.select({ body: pieces.body }).from(pieces).where(where);
      if (!next) throw new Error(`Piece ${piece} of message ${row.id} is missing from stint_transcript_pieces.`);
      json += next.body;
    }
    return JSON.parse(json);
  });
  const nextCursor = heads.length > page.length ? String(oldest.position) : null;
  return { messages: await Promise.all(whole), nextCursor, owner: page[0]?.owner, agent: page[0]?.agent };
}

function statementsFor(
  db: Database,
  { chatId, agent, owner }: { chatId: string; agent: string; owner: string | null },
  change: TranscriptChange,
): Statement[] {
  const inChat = eq(messages.chatId, chatId);
  const dropPieces = (ids: SQL) => db.delete(pieces).where(and(eq(pieces.chatId, chatId), ids));
  const drop = (which: SQL | undefined) => [
    dropPieces(inArray(pieces.id, db.select({ id: messages.id }).from(messages).where(and(inChat, which)))),
    db.delete(messages).where(and(inChat, which)),
  ];

  if (change.op === "remove") return drop(eq(messages.id, change.id));
  if (change.op === "truncate") {
    const { afterId } = change;
    const from = (id: string) =>
      db
        .select({ position: messages.position })
        .from(messages)
        .where(and(inChat, eq(messages.id, id)));
    return drop(afterId === null ? undefined : gt(messages.position, from(afterId)));
  }

  const { id, role } = change.message;
  const json = JSON.stringify(change.message);
  const split = json.length > ROW_CHARACTERS ? cut(json) : [];
  const set = { agent, owner, role, size: json.length, body: split.length > 0 ? null : json };
  const position = sql`(SELECT coalesce(max(position), -1) + 1 FROM ${messages} WHERE chat_id = ${chatId})`;
  return [
    db
      .insert(messages)
      .values({ chatId, id, position, ...set })
      .onConflictDoUpdate({ target: [messages.chatId, messages.id], set }),
    dropPieces(eq(pieces.id, id)),
    ...split.map((body, piece) => db.insert(pieces).values({ chatId, id, piece, body })),
  ];
}

/** Never between the halves of a surrogate pair, which a database would not give back. */
function cut(text: string): string[] {
  const parts: string[] = [];
  for (let start = 0; start < text.length; start += (parts.at(-1) as string).length) {
    const part = text.slice(start, start + ROW_CHARACTERS);
    parts.push(part.isWellFormed() ? part : part.slice(0, -1));
  }
  return parts;
}
