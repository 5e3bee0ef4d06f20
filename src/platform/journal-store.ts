import { eq, getTableColumns } from "drizzle-orm";
import type { Entry } from "../engine/journal.ts";
import type { Counters, LedgerStore } from "../engine/ledger.ts";
import type { Encoded } from "../engine/values.ts";
import { entries } from "./schema.ts";
import type { Storage } from "./storage.ts";

const { value: _value, ...withoutValue } = getTableColumns(entries);

/** The one journal that an object holds at a time, in its SQLite. */
export class JournalStore implements LedgerStore {
  constructor(private readonly storage: Storage) {}

  entries(): Entry[] {
    return this.storage.db.select(withoutValue).from(entries).all();
  }

  put(entry: Entry, value?: Encoded): void {
    const { db, large } = this.storage;
    const { key, kind, name, ref, ...changing } = entry;
    const set = { ...changing, value: value ? large.pack(`entry/${key}`, value) : null };
    db.insert(entries)
      .values({ key, kind, name, ref, ...set })
      .onConflictDoUpdate({ target: entries.key, set })
      .run();
  }

  value(key: string): Encoded {
    const { db, large } = this.storage;
    const row = db.select({ value: entries.value }).from(entries).where(eq(entries.key, key)).get();
    if (!row?.value) throw new Error(`The journal has no value under ${key}.`);
    return large.unpack(`entry/${key}`, row.value);
  }

  counters(): Counters | undefined {
    return this.storage.readJson("journal");
  }

  setCounters(counters: Counters): void {
    this.storage.writeJson("journal", counters);
  }

  clear(): void {
    this.storage.db.delete(entries).run();
    this.storage.large.dropAll("entry");
    this.storage.delete("journal");
  }
}
