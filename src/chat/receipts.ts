import { digest } from "../engine/ids.ts";
import type { Storage } from "../platform/storage.ts";

const MAX_RECEIPTS = 200;

/** What came of the latest requests that leave no other trace, so that repeating one changes nothing. */
export class Receipts {
  constructor(private readonly storage: Storage) {}

  get<T>(key: string): { value: T } | undefined {
    return this.storage.readJson(`receipt/${digest(key)}`);
  }

  /** Call inside a commit. */
  put(key: string, value: unknown): void {
    const { storage } = this;
    const names = [...new Set([...(storage.readJson<string[]>("receipts") ?? []), digest(key)])];
    if (names.length > MAX_RECEIPTS) storage.delete(`receipt/${names.shift()}`);
    storage.writeJson("receipts", names);
    storage.writeJson(`receipt/${digest(key)}`, { value });
  }
}
