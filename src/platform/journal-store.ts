import { eq, getTableColumns } from "drizzle-orm";
import type { Entry } from "../engine/journal.ts";
import type { Counters, LedgerStore } from "../engine/ledger.ts";
import type { Encoded } from "../engine/values.ts";
import { entries } from "./schema.ts";
import type { Storage } from "./storage.ts";

const { value: _value, ...withoutValue } = getTableColumns(entries);
const FIELDS = Object.keys(withoutValue) as (keyof Entry)[];
const NAMES = Object.values(withoutValue).map(({ name }) => name);
const COLUMNS = [...NAMES, "value"];
const CHANGING = COLUMNS.filter((column) => !["key", "kind", "name", "ref"].includes(column));
const LIST = `SELECT ${NAMES} FROM entries`;
const PUT = `INSERT INTO entries (${COLUMNS}) VALUES (${COLUMNS.map(() => "?")})
  ON CONFLICT (key) DO UPDATE SET ${CHANGING.map((column) => `${column} = excluded.${column}`)}`;

/** The one journal that an object holds at a time, in its SQLite. */
export class JournalStore implements LedgerStore {
  constructor(private readonly storage: Storage) {}

  entries(): Entry[] {
    const toEntry = (row: unknown[]) => Object.fromEntries(FIELDS.map((field, index) => [field, row[index]]));
    return this.storage.exec(LIST).map(toEntry) as unknown as Entry[];
  }

  put(entry: Entry, value?: Encoded): void {
    const packed = value ? this.storage.large.pack(`entry/${entry.key}`, value) : null;
    this.storage.exec(PUT, ...FIELDS.map((field) => entry[field] ?? null), packed);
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
