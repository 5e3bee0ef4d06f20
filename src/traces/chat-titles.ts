import { and, desc, eq, type SQL, sql } from "drizzle-orm";
import { chats } from "./schema.ts";
import { asJson, db, unwrapped } from "./store.ts";

/** Marks a chat that has yet to be asked for its title. Not a parameter, so that SQLite uses the partial index. */
const untitled = sql`${chats.title} = ''`;

export async function findUntitled(limit: number): Promise<string[]> {
  const query = db.select({ id: chats.id }).from(chats).where(untitled);
  return (await unwrapped(query.orderBy(desc(chats.createdAt)).limit(limit))).map(({ id }) => id);
}

export async function setTitle(id: string, title: string | null): Promise<void> {
  await unwrapped(
    db
      .update(chats)
      .set({ title })
      .where(and(eq(chats.id, id), untitled)),
  );
}

/** Whether each word, or phrase in quotes, is in a chat's title, id, owner or tags, in any case. */
export function mentions(search: string): SQL | undefined {
  // An id that was copied from a page may end with the mark of where it was cut.
  const wanted = search.toLowerCase().replaceAll("…", " ");
  const terms = [...wanted.matchAll(/["“]([^"”]+)["”]|\S+/g)].map(([all, phrase]) => phrase ?? all);
  if (terms.length === 0) return undefined;

  const tags = sql`(SELECT group_concat(tag.value, ' ') FROM json_each(${chats.tags}) AS tag)`;
  const text = lower(
    sql`coalesce(${chats.title}, '') || ' ' || ${chats.id} || ' ' || coalesce(${chats.owner}, '') || ' ' || coalesce(${tags}, '')`,
    wanted,
  );
  return sql`NOT EXISTS (SELECT 1 FROM json_each(${asJson(terms)}) AS term WHERE instr(${text}, term.value) = 0)`;
}

/** SQLite's lower() knows only ASCII, so any other letters of `wanted` are replaced one by one. */
function lower(text: SQL, wanted: string): SQL {
  const letters = [...new Set(wanted.match(/(?![a-z])\p{Ll}/gu))].filter((letter) => letter.toUpperCase().length === 1);
  if (letters.length === 0) return sql`lower(${text})`;
  const small = letters.join("");
  return sql`(WITH RECURSIVE folded (n, text) AS (
    SELECT 1, lower(${text})
    UNION ALL
    SELECT n + 1, replace(text, substr(${small.toUpperCase()}, n, 1), substr(${small}, n, 1)) FROM folded WHERE n <= ${letters.length}
  ) SELECT text FROM folded WHERE n > ${letters.length})`;
}
