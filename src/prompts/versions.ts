import { and, desc, eq, lt, lte, notInArray } from "drizzle-orm";
import { StintError } from "../engine/stint-error.ts";
import { clock } from "../platform/clock.ts";
import type { Storage } from "../platform/storage.ts";
import { type Body, hashOf } from "./body.ts";
import { type Change, changes, type Version, versions } from "./schema.ts";

const KEPT = 1000;

export interface Range {
  before: number | undefined;
  limit: number;
}

/** One prompt's versions and changes: the newest thousand of each. Write inside a commit. */
export class VersionStore {
  constructor(private readonly storage: Storage) {}

  find(source: Version["source"], body: Body): Version | undefined {
    return this.#one(eq(versions.hash, hashOf({ source, body })));
  }

  get(number: number): Version {
    const found = this.#one(eq(versions.version, number));
    if (found) return found;
    throw new StintError("version_not_found", `This prompt has no version ${number}. List its versions, and pick one.`);
  }

  /** `inUse` are kept however old they are. */
  add(source: Version["source"], body: Body, inUse: number[]): Version {
    const { db } = this.storage;
    const row = { hash: hashOf({ source, body }), source, body, createdAt: clock.now() };
    const added = db.insert(versions).values(row).returning().get();
    db.delete(versions)
      .where(and(lte(versions.version, added.version - KEPT), notInArray(versions.version, inUse)))
      .run();
    return added;
  }

  note(change: Omit<typeof changes.$inferInsert, "number" | "createdAt">): void {
    const { db } = this.storage;
    const row = { ...change, createdAt: clock.now() };
    const { number } = db.insert(changes).values(row).returning({ number: changes.number }).get();
    db.delete(changes)
      .where(lte(changes.number, number - KEPT))
      .run();
  }

  versions({ before, limit }: Range): Version[] {
    const older = before === undefined ? undefined : lt(versions.version, before);
    return this.storage.db.select().from(versions).where(older).orderBy(desc(versions.version)).limit(limit).all();
  }

  changes({ before, limit }: Range): Change[] {
    const older = before === undefined ? undefined : lt(changes.number, before);
    return this.storage.db.select().from(changes).where(older).orderBy(desc(changes.number)).limit(limit).all();
  }

  #one(where: ReturnType<typeof eq>): Version | undefined {
    return this.storage.exists ? this.storage.db.select().from(versions).where(where).get() : undefined;
  }
}
