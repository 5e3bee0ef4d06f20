import { asc, desc, eq, gt, lt, lte } from "drizzle-orm";
import { belongsTo, type Whose } from "../capability/erasure.ts";
import { digest } from "../engine/ids.ts";
import { clock } from "../platform/clock.ts";
import type { Storage } from "../platform/storage.ts";
import type { Incident } from "../traces/incidents.ts";
import { seen, unsorted } from "./schema.ts";
import { clip } from "./wording.ts";

/** Long enough for the news that an error is new to catch up with its failure. */
const GATHER_MS = 2000;
const MAX_GATHERED = 1000;
const REMEMBER_MS = 24 * 3_600_000;
const MAX_REMEMBERED = 100_000;

/** Takes each incident once, and holds it for a moment. So an incident costs a few rows, however many destinations want it. */
export class Inbox {
  constructor(private readonly storage: Storage) {}

  /** Call inside a commit. */
  add(incidents: Incident[]): void {
    const { db } = this.storage;
    const at = clock.now();
    this.#forget(at - REMEMBER_MS);
    for (const incident of incidents) {
      const key = digest(incident.id);
      const added = db.insert(seen).values({ key, at }).onConflictDoNothing().returning().get();
      if (!added) continue;
      db.delete(seen)
        .where(lte(seen.position, added.position - MAX_REMEMBERED))
        .run();
      db.insert(unsorted)
        .values({ at, incident: bounded(incident) })
        .run();
    }
  }

  /** A full inbox is due at once, whatever `notBefore` says. */
  dueAt(notBefore: number): number | null {
    const end = (order: typeof asc) =>
      this.storage.db
        .select({ position: unsorted.position, at: unsorted.at })
        .from(unsorted)
        .orderBy(order(unsorted.position))
        .limit(1)
        .get();
    const [first, last] = [end(asc), end(desc)];
    if (!first || !last) return null;
    return last.position - first.position + 1 >= MAX_GATHERED ? 0 : Math.max(first.at + GATHER_MS, notBefore);
  }

  /** Call inside a commit. */
  take(): Incident[] {
    const { db } = this.storage;
    const rows = db.select().from(unsorted).orderBy(asc(unsorted.position)).limit(MAX_GATHERED).all();
    db.delete(unsorted)
      .where(lte(unsorted.position, rows.at(-1)?.position ?? 0))
      .run();
    return rows.map(({ incident }) => incident);
  }

  /** Call inside a commit. Gives how many there were. */
  erase(whose: Whose): number {
    const { db } = this.storage;
    const theirs = db
      .select()
      .from(unsorted)
      .all()
      .filter(({ incident }) => belongsTo(whose, incident.whose ?? {}));
    for (const { position } of theirs) db.delete(unsorted).where(eq(unsorted.position, position)).run();
    return theirs.length;
  }

  /** Done as incidents come, so that an idle hub needs no alarm. It reads only the rows that it deletes, and one more. */
  #forget(upTo: number): void {
    const { db } = this.storage;
    const kept = db.select().from(seen).where(gt(seen.at, upTo)).orderBy(asc(seen.position)).limit(1).get();
    db.delete(seen)
      .where(kept && lt(seen.position, kept.position))
      .run();
  }
}

function bounded(incident: Incident): Incident {
  const { name, message } = incident;
  return { ...incident, name: clip(name, 100), message: message === null ? null : clip(message, 500) };
}
