// A chat over a SQL database. Retrieval finds the notes that explain the data, and the model writes the query.
// Whoever can chat can read the whole database, so bind one that holds only what they may see.
import { env } from "cloudflare:workers";
import { isStepCount, type ModelMessage, tool } from "ai";
import { chat, step } from "stint";
import { z } from "zod";
import { model } from "./model.ts";

const MAX_ROWS = 50;

const runSql = tool({
  description: `Run one SQLite SELECT, and get up to ${MAX_ROWS} rows`,
  inputSchema: z.object({ sql: z.string().max(10_000) }),
  async execute({ sql }) {
    // D1 has no read-only mode. But one statement that begins with SELECT cannot write, whatever follows.
    const select = sql.replace(/[;\s]+$/, "");
    if (select.includes(";")) throw new Error("Give one statement, with no semicolon in it.");
    const { results } = await env.SALES.prepare(`SELECT * FROM (${select}\n) LIMIT ${MAX_ROWS + 1}`).all();
    return { rows: results.slice(0, MAX_ROWS), more: results.length > MAX_ROWS };
  },
});

/** By full-text search. For a large or loosely worded collection, put Vectorize here. */
async function findNotes(question: string) {
  // Each word is quoted, or the search would take some for its own syntax.
  const words = question
    .match(/[\p{L}\p{N}]{3,}/gu)
    ?.slice(0, 50)
    .map((word) => `"${word}"`);
  if (!words) return [];
  const search = env.SALES.prepare("SELECT title, body FROM notes WHERE notes MATCH ? ORDER BY rank LIMIT 3");
  return (await search.bind(words.join(" OR ")).all<{ title: string; body: string }>()).results;
}

async function readSchema() {
  const tables = env.SALES.prepare("SELECT sql FROM sqlite_master WHERE name IN ('products', 'orders')");
  return (await tables.all<{ sql: string }>()).results.map(({ sql }) => sql);
}

/** The last two, since a follow-up such as "and in November?" means little alone. */
function recentQuestions(messages: ModelMessage[]): string {
  const asked = messages
    .filter((message) => message.role === "user")
    .slice(-2)
    .reverse();
  return asked
    .flatMap(({ content }) =>
      typeof content === "string" ? content : content.map((part) => ("text" in part ? part.text : "")),
    )
    .join(" ");
}

export const analyst = chat.agent({
  id: "analyst",
  description: 'SQL with retrieval. Try "What is our revenue for each product?"',
  async run({ messages, streamText, writer }) {
    const [schema, notes] = await Promise.all([
      step("schema", readSchema),
      step("retrieve", () => findNotes(recentQuestions(messages))),
    ]);
    writer.write({ type: "data-sources", id: "notes", data: notes.map(({ title }) => title) });
    return streamText({
      model: model(),
      instructions: [
        "Answer from the database, and never guess a figure. If a query fails, correct it.",
        ...schema,
        ...notes.map(({ title, body }) => `${title}: ${body}`),
      ].join("\n\n"),
      messages,
      stopWhen: isStepCount(8),
      tools: { runSql },
    });
  },
});
