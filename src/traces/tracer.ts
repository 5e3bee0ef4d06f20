import type { Host } from "../platform/host.ts";
import type { Courier } from "../platform/outbox.ts";
import { redact } from "../platform/secrets.ts";
import type { Row, TraceEvent } from "./schema.ts";
import { writeEvents } from "./store.ts";

const LANE = "traces";
const MAX_LETTER_CHARACTERS = 200_000;
/** Past this backlog, spans lose their content. Past twice this, only statuses are kept. */
const MAX_BACKLOG_BYTES = 16 * 1024 * 1024;

/** Give this to the `Host` of any object that has a `Tracer`. */
export const traceCouriers: Record<string, Courier> = {
  [LANE]: {
    delayMs: 500,
    deliver: (_lane, letters) => writeEvents(letters.flatMap(({ message }) => message as TraceEvent[])),
  },
};

/** Sends an object's events to the trace store by way of its outbox, so that the store is never waited for. */
export class Tracer {
  #events: TraceEvent[] = [];

  constructor(private readonly host: Host) {}

  record(event: TraceEvent): void {
    this.#events.push(event);
    this.host.last(this.#flush);
  }

  /** A span that begins again, as a retried run's does, needs a `round` above the last. */
  span(span: Omit<Row<"spans">, "revision">, round = span.startedAt): void {
    this.record({ table: "spans", row: { ...span, revision: round * 2 + (span.endedAt === null ? 0 : 1) } });
  }

  readonly #flush = (): void => {
    let letter: TraceEvent[] = [];
    let characters = 0;
    for (const event of this.#fit(this.#events.splice(0))) {
      const json = JSON.stringify(event, withoutSecrets);
      if (letter.length > 0 && characters + json.length > MAX_LETTER_CHARACTERS) {
        this.host.outbox.post(LANE, { message: letter });
        letter = [];
        characters = 0;
      }
      letter.push(JSON.parse(json));
      characters += json.length;
    }
    if (letter.length > 0) this.host.outbox.post(LANE, { message: letter });
  };

  /** Sheds load while the store is down. A run's or turn's own span stays, and carries the count of what was shed. */
  #fit(events: TraceEvent[]): TraceEvent[] {
    const { outbox, storage } = this.host;
    const backlog = outbox.backlog(LANE);
    const isRoot = ({ kind }: Row<"spans">) => kind === "run" || kind === "turn";
    const endsRoot = events.some(({ table, row }) => table === "spans" && isRoot(row) && row.endedAt !== null);
    if (backlog <= MAX_BACKLOG_BYTES && !endsRoot) return events;

    const before = storage.readJson<Dropped>("dropped") ?? { content: 0, spans: 0 };
    let dropped = { ...before };
    const kept = events.flatMap((event): TraceEvent[] => {
      if (event.table !== "spans") return [event];
      let { row } = event;
      if (backlog > MAX_BACKLOG_BYTES * 2 && !isRoot(row)) {
        dropped.spans++;
        return [];
      }
      if (backlog > MAX_BACKLOG_BYTES) {
        dropped.content++;
        row = { ...row, name: row.name.slice(0, 100), attributes: { contentDropped: true } };
      }
      if (isRoot(row) && row.endedAt !== null && dropped.content + dropped.spans > 0) {
        row = { ...row, attributes: { ...row.attributes, dropped } };
        dropped = { content: 0, spans: 0 };
      }
      return [{ table: "spans", row }];
    });
    if (dropped.content !== before.content || dropped.spans !== before.spans) storage.writeJson("dropped", dropped);
    return kept;
  }
}

type Dropped = { content: number; spans: number };

function withoutSecrets(_: string, value: unknown): unknown {
  if (typeof value === "string") return redact(value);
  if (typeof value !== "object" || value === null || Array.isArray(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([name, field]) => [redact(name), field]));
}
