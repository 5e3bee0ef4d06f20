import { asc, count, eq, gt } from "drizzle-orm";
import { quote, StintError } from "../engine/stint-error.ts";
import type { Host } from "../platform/host.ts";
import type { Incident } from "../traces/incidents.ts";
import { type Destination, destinations, type Filter } from "./schema.ts";

const MAX_DESTINATIONS = 1000;

/** The enabled destinations that have one filter. */
interface Audience {
  ids: string[];
  wants(incident: Incident): boolean;
}

/** Every destination. Reading stores nothing. */
export class Destinations {
  #audiences: Audience[] | undefined;

  constructor(private readonly host: Host) {}

  get #db() {
    return this.host.storage.exists ? this.host.storage.db : undefined;
  }

  find(id: string): Destination | undefined {
    return this.#db?.select().from(destinations).where(eq(destinations.id, id)).get();
  }

  get(id: string): Destination {
    const destination = this.find(id);
    if (destination) return destination;
    const message = `There is no destination ${quote(id)}. GET /v1/alerts/destinations lists them.`;
    throw new StintError("destination_not_found", message);
  }

  page(after: string, limit: number): Destination[] {
    const { id } = destinations;
    return this.#db?.select().from(destinations).where(gt(id, after)).orderBy(asc(id)).limit(limit).all() ?? [];
  }

  audiences(): Audience[] {
    if (this.#audiences) return this.#audiences;
    const { id, filter, enabled } = destinations;
    const rows = this.#db?.select({ id, filter }).from(destinations).where(eq(enabled, true)).all() ?? [];
    const byFilter = new Map<string, Audience>();
    for (const { id, filter } of rows) {
      const key = JSON.stringify(filter);
      const audience = byFilter.get(key) ?? { ids: [], wants: (incident) => matches(filter, incident) };
      audience.ids.push(id);
      byFilter.set(key, audience);
    }
    this.#audiences = [...byFilter.values()];
    return this.#audiences;
  }

  checkRoom(): void {
    if ((this.#db?.select({ total: count() }).from(destinations).get()?.total ?? 0) < MAX_DESTINATIONS) return;
    throw new StintError(
      "limit_exceeded",
      `An app has at most ${MAX_DESTINATIONS} alert destinations. Delete one first.`,
    );
  }

  put(destination: Destination): Destination {
    const { id, ...set } = destination;
    this.#write(() =>
      this.#db?.insert(destinations).values(destination).onConflictDoUpdate({ target: destinations.id, set }).run(),
    );
    return destination;
  }

  delete(id: string): void {
    this.#write(() => this.#db?.delete(destinations).where(eq(destinations.id, id)).run());
  }

  #write(change: () => void): void {
    this.#audiences = undefined;
    this.host.commit(change);
  }
}

/** Tasks and agents make one list of sources, or a filter that named both would match next to nothing. */
function matches({ events, tasks, agents, tags }: Filter, incident: Incident): boolean {
  const anySource = tasks.length + agents.length === 0;
  return (
    events.includes(incident.type) &&
    (anySource || tasks.includes(incident.task ?? "") || agents.includes(incident.agent ?? "")) &&
    (tags.length === 0 || tags.some((tag) => incident.tags.includes(tag)))
  );
}
