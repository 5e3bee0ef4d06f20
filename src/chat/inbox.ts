import type { UIMessage } from "ai";
import { asc, eq } from "drizzle-orm";
import type { Principal } from "../auth/principal.ts";
import type { Json } from "../engine/json.ts";
import { StintError } from "../engine/stint-error.ts";
import { jsonBytes, parseBytes, type Storage } from "../platform/storage.ts";
import { inbox } from "./schema.ts";

const MAX_MESSAGES = 100;
const MAX_BYTES = 16 * 1024 * 1024;

/** A user's message, with what its turn will need. */
export interface Incoming {
  message: UIMessage;
  /** Chosen on arrival, so that a client can follow the reply before it begins. */
  replyId: string;
  sender: Principal;
  clientData: Json | undefined;
}

/** Messages that arrived during a turn, in order. They join the transcript when their own turn begins. */
export class Inbox {
  readonly #rows: Omit<typeof inbox.$inferSelect, "body">[];

  constructor(private readonly storage: Storage) {
    const { position, id, replyId, size } = inbox;
    this.#rows = storage.db.select({ position, id, replyId, size }).from(inbox).orderBy(asc(position)).all();
  }

  get length(): number {
    return this.#rows.length;
  }

  replyTo(messageId: string): string | undefined {
    return this.#rows.find(({ id }) => id === messageId)?.replyId;
  }

  awaits(replyId: string): boolean {
    return this.#rows.some((row) => row.replyId === replyId);
  }

  requireRoom(message: UIMessage): void {
    const bytes = this.#rows.reduce((total, { size }) => total + size, jsonBytes(message).length);
    if (this.length < MAX_MESSAGES && bytes <= MAX_BYTES) return;
    throw new StintError(
      "limit_exceeded",
      `At most ${MAX_MESSAGES} messages, or 16 MiB, can wait behind a turn, so this one was not stored. Send it again when the chat has caught up.`,
    );
  }

  push(incoming: Incoming): void {
    const json = jsonBytes(incoming);
    const position = (this.#rows.at(-1)?.position ?? 0) + 1;
    const row = { position, id: incoming.message.id, replyId: incoming.replyId, size: json.length };
    const body = this.storage.large.pack(`inbox/${position}`, json);
    this.storage.db
      .insert(inbox)
      .values({ ...row, body })
      .run();
    this.#rows.push(row);
  }

  all(): Incoming[] {
    return this.#rows.map(({ position }) => this.#read(position));
  }

  shift(): Incoming | undefined {
    const row = this.#rows.shift();
    if (!row) return undefined;
    const incoming = this.#read(row.position);
    this.storage.large.drop(`inbox/${row.position}`);
    this.storage.db.delete(inbox).where(eq(inbox.position, row.position)).run();
    return incoming;
  }

  #read(position: number): Incoming {
    const [row] = this.storage.db.select().from(inbox).where(eq(inbox.position, position)).all();
    return parseBytes(this.storage.large.unpack(`inbox/${position}`, row?.body as Uint8Array));
  }
}
