import { and, getTableColumns, getTableName, lt, type SQL, sql } from "drizzle-orm";
import type { Whose } from "../../capability/erasure.ts";
import { cut, preview } from "../../engine/json.ts";
import { clock } from "../../platform/clock.ts";
import { type Address, parseAddress } from "../../platform/context.ts";
import type { Host } from "../../platform/host.ts";
import type { Statement } from "../../platform/migrations.ts";
import type { Dispatcher } from "../../platform/outbox.ts";
import { retentionMs } from "../../platform/retention.ts";
import { matches } from "../../traces/lists.ts";
import { inPieces } from "../../traces/pieces.ts";
import { redactFully } from "../../traces/privacy.ts";
import { tracing } from "../../traces/settings.ts";
import { asJson, execute, statement } from "../../traces/store.ts";
import type { Header } from "../protocol.ts";
import { deliveries, loggedEvents } from "./schema.ts";

export const LOG_LANE = "log";

const HOLD_MS = 250;
const MAX_MESSAGE_CHARACTERS = 200_000;
/** While the store is down and this much is waiting, events are logged without their data. */
const MAX_BACKLOG_BYTES = 16 * 1024 * 1024;
/** A database has one writer, and everyone else waits for it. */
const BATCH_ROWS = 500;
/** For each cron tick. */
const MAX_SWEEP_BATCHES = 200;

export type Delivery = Omit<typeof deliveries.$inferInsert, "at">;

type DeliveryId = Pick<Delivery, "eventId" | "id">;

type Line =
  | { event: typeof loggedEvents.$inferInsert }
  | { delivery: typeof deliveries.$inferInsert | (DeliveryId & { outcome: null }) };

/** A shard's side of the log. Call inside a commit: however much that logs, it posts one message. */
export class Log {
  readonly #lines: Line[] = [];
  #holding = false;

  constructor(private readonly host: Host) {}

  /**
   * What `write` logs stays in memory for a moment, to share a message with the next line. That saves two rows.
   * A crash loses it, so the caller must be able to log it again.
   */
  hold(write: () => void): void {
    this.#holding = true;
    write();
    this.#holding = false;
    this.host.later(HOLD_MS, () => this.release());
  }

  release(): void {
    if (this.#lines.length > 0) this.host.last(this.#flush);
  }

  event(header: Header, data: unknown, where: { shard: string; position: number; stopped?: string }): void {
    const { id, event, key, givenId, auth, sender } = header;
    const keepsData = tracing().recordContent && this.host.outbox.backlog(LOG_LANE) <= MAX_BACKLOG_BYTES;
    this.#add({
      event: {
        id,
        event,
        key: redactFully(key ?? null, "key"),
        givenId: redactFully(givenId ?? null, "id"),
        tenant: auth.tenant,
        subject: auth.subject,
        ...workAt(sender),
        createdAt: Math.floor(where.position / 1000),
        ...where,
        data: keepsData ? redactFully(preview(data, "payload"), "payload") : null,
      },
    });
  }

  /** It replaces what was logged under the same id. */
  delivery(delivery: Delivery): void {
    this.#add({ delivery: { ...delivery, at: clock.now() } });
  }

  retract({ eventId, id }: DeliveryId): void {
    this.#add({ delivery: { eventId, id, outcome: null } });
  }

  #add(line: Line): void {
    this.#lines.push(line);
    if (!this.#holding) this.release();
  }

  readonly #flush = (): void => {
    for (const message of inPieces(this.#lines.splice(0), MAX_MESSAGE_CHARACTERS, (line) => asJson(line).length))
      this.host.outbox.post(LOG_LANE, { message });
  };
}

export function workAt(address: Address | undefined): { runId?: string; chatId?: string } {
  const { kind, id } = parseAddress(address ?? "");
  return kind === "run" ? { runId: id } : kind === "chat" ? { chatId: id } : {};
}

/** An error's message may quote anything. */
export function reasonOf({ name, message }: Error): string {
  return tracing().recordContent ? redactFully(cut(`${name}: ${message}`, 1000), "message") : name;
}

/** One lane carries an event and all of its deliveries, so they are written in order, and again if need be. */
export const logDispatcher: Dispatcher = {
  delayMs: 500,
  holdsBackstop: true,
  async deliver(_, envelopes) {
    const lines = envelopes.flatMap(({ message }) => message as Line[]);
    const events = lines.flatMap((line) => ("event" in line ? line.event : []));
    const delivered = lines.flatMap((line) => ("delivery" in line ? line.delivery : []));
    const latest = [...new Map(delivered.map((delivery) => [delivery.eventId + delivery.id, delivery])).values()];
    const standing = latest.filter(({ outcome }) => outcome !== null);
    const retractions = latest
      .filter(({ outcome }) => outcome === null)
      .map(({ eventId, id }) => statement(sql`DELETE FROM ${deliveries} WHERE event_id = ${eventId} AND id = ${id}`));
    // The event may have been erased since.
    const isLogged = `EXISTS (SELECT 1 FROM ${getTableName(loggedEvents)} WHERE id = value ->> 0)`;
    await execute(
      [insert(loggedEvents, events, "true"), insert(deliveries, standing, isLogged), ...retractions],
      "write",
    );
  },
};

/** The rows travel as one JSON parameter, since a statement takes only 100. */
function insert(
  table: typeof loggedEvents | typeof deliveries,
  rows: Record<string, unknown>[],
  when: string,
): Statement {
  const columns = Object.entries(getTableColumns(table));
  const values = rows.map((row) =>
    columns.map(([field, column]) => (row[field] == null ? null : column.mapToDriverValue(row[field] as never))),
  );
  return {
    sql: `INSERT OR REPLACE INTO ${getTableName(table)} (${columns.map(([, { name }]) => name)})
      SELECT ${columns.map((_, index) => `value ->> ${index}`)} FROM json_each(?) WHERE ${when}`,
    params: [asJson(values)],
  };
}

/** Deletes a batch of events with their deliveries, and counts them. */
async function remove(where: SQL | undefined): Promise<number> {
  const { id, createdAt } = loggedEvents;
  const doomed = sql`SELECT ${id} FROM ${loggedEvents} WHERE ${where} ORDER BY ${createdAt}, ${id} LIMIT ${BATCH_ROWS}`;
  const deletes = [
    sql`DELETE FROM ${deliveries} WHERE ${deliveries.eventId} IN (${doomed})`,
    sql`DELETE FROM ${loggedEvents} WHERE ${id} IN (${doomed}) RETURNING 1`,
  ];
  const [, deleted = []] = await execute(deletes.map(statement), "write");
  return deleted.length;
}

export async function eraseLog({ tenant, subject }: Whose): Promise<number> {
  const theirs = and(matches(loggedEvents.tenant, tenant), matches(loggedEvents.subject, subject));
  return removeAll(theirs);
}

export async function sweepLog(): Promise<void> {
  await removeAll(lt(loggedEvents.createdAt, clock.now() - retentionMs()));
}

async function removeAll(where: SQL | undefined): Promise<number> {
  let removed = 0;
  for (let batch = 0; batch < MAX_SWEEP_BATCHES && removed === batch * BATCH_ROWS; batch++)
    removed += await remove(where);
  return removed;
}
