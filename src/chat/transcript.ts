import type { UIMessage } from "ai";
import { and, asc, desc, eq, gte, lt, max } from "drizzle-orm";
import { StintError } from "../engine/stint-error.ts";
import { jsonBytes, parseBytes, type Storage } from "../platform/storage.ts";
import { messages } from "./schema.ts";

/** The JSON of the AI SDK's version 7 `UIMessage`. */
const FORMAT = 1;

/** The most that an agent is given, so that a chat of any length fits in memory. The transcript itself stays whole. */
const HISTORY = { messages: 1000, bytes: 12 * 1024 * 1024 };
const MAX_PAGE_BYTES = 8 * 1024 * 1024;

interface Stored {
  position: number;
  size: number;
  message: UIMessage;
}

/** A chat's messages, numbered from 0 with no gaps. */
export class Transcript {
  #length: number | undefined;
  /** The end of the transcript, kept between turns because reading it is much of the wait for a first token. */
  #recent: Stored[] | undefined;

  constructor(private readonly storage: Storage) {}

  get length(): number {
    if (this.#length === undefined) {
      const last = this.storage.db
        .select({ position: max(messages.position) })
        .from(messages)
        .get()?.position;
      this.#length = (last ?? -1) + 1;
    }
    return this.#length;
  }

  find(id: string): { position: number; role: string } | undefined {
    const { position, role } = messages;
    return this.storage.db.select({ position, role }).from(messages).where(eq(messages.id, id)).get();
  }

  at(position: number): UIMessage | undefined {
    return position < this.length ? this.#read(position, position + 1)[0]?.message : undefined;
  }

  /** Appends a message, or replaces the last one. */
  put(position: number, message: UIMessage): void {
    const json = jsonBytes(message);
    const size = json.length;
    const set = { size, body: this.storage.large.pack(`message/${position}`, json) };
    this.storage.db
      .insert(messages)
      .values({ position, id: message.id, role: message.role, format: FORMAT, ...set })
      .onConflictDoUpdate({ target: messages.position, set })
      .run();
    this.#length = position + 1;

    if (position === 0) this.#recent = [];
    if (this.#recent?.at(-1)?.position === position) this.#recent.pop();
    this.#recent?.push({ position, size, message });
  }

  truncate(length: number): void {
    for (let position = length; position < this.length; position++) this.storage.large.drop(`message/${position}`);
    this.storage.db.delete(messages).where(gte(messages.position, length)).run();
    this.#length = length;
    this.#recent = undefined;
  }

  /** What the reply at `position` answers. The same from memory as from storage, since a replay may use either. */
  history(position: number): UIMessage[] {
    this.#recent ??= this.#newest(position, HISTORY.messages, HISTORY.bytes);
    const before = this.#recent.filter((stored) => stored.position < position);
    const window = before.slice(-fitting(before.toReversed(), HISTORY.messages, HISTORY.bytes));
    this.#recent.splice(0, before.length - window.length);
    const history = window.map(({ message }) => message);
    return history.slice(history.findIndex(({ role }) => role === "user"));
  }

  /** The newest messages before a position, oldest first, and where the page before them ends. */
  page(before: number | undefined, limit: number): { data: UIMessage[]; next: number | null } {
    const page = this.#newest(Math.min(before ?? this.length, this.length), limit, MAX_PAGE_BYTES);
    return { data: page.map(({ message }) => message), next: page[0]?.position || null };
  }

  #newest(end: number, limit: number, bytes: number): Stored[] {
    const sizes = this.storage.db
      .select({ size: messages.size })
      .from(messages)
      .where(lt(messages.position, end))
      .orderBy(desc(messages.position))
      .limit(limit)
      .all();
    return this.#read(end - fitting(sizes, limit, bytes), end);
  }

  #read(start: number, end: number): Stored[] {
    const { db, large } = this.storage;
    const within = and(gte(messages.position, start), lt(messages.position, end));
    const rows = db.select().from(messages).where(within).orderBy(asc(messages.position)).all();
    return rows.map(({ position, format, size, body }) => {
      if (format !== FORMAT) {
        throw new StintError("invalid_value", "This chat was written by a newer Stint. Deploy that version again.");
      }
      return { position, size, message: parseBytes(large.unpack(`message/${position}`, body)) };
    });
  }
}

/** How many fit, from the first. The first always does. */
function fitting(items: { size: number }[], limit: number, bytes: number): number {
  let total = 0;
  const over = items.findIndex(({ size }, index) => {
    total += size;
    return index > 0 && (index >= limit || total > bytes);
  });
  return over === -1 ? items.length : over;
}
