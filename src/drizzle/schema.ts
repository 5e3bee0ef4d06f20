import { index, integer, primaryKey, sqliteTable, text } from "drizzle-orm/sqlite-core";

export const transcriptMessages = sqliteTable(
  "stint_transcript_messages",
  {
    chatId: text("chat_id").notNull(),
    id: text("id").notNull(),
    /** Rises through a chat. */
    position: integer("position").notNull(),
    agent: text("agent").notNull(),
    owner: text("owner"),
    role: text("role").notNull(),
    /** Characters in its JSON. */
    size: integer("size").notNull(),
    /** The `UIMessage` as JSON. Null if that is too long for a row, and is in `transcriptPieces`. */
    body: text("body"),
  },
  (table) => [
    primaryKey({ columns: [table.chatId, table.id] }),
    index("stint_transcript_order").on(table.chatId, table.position),
  ],
);

export const transcriptPieces = sqliteTable(
  "stint_transcript_pieces",
  {
    chatId: text("chat_id").notNull(),
    id: text("id").notNull(),
    piece: integer("piece").notNull(),
    body: text("body").notNull(),
  },
  (table) => [primaryKey({ columns: [table.chatId, table.id, table.piece] })],
);
