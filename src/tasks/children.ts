import type { Storage } from "../platform/storage.ts";
import { children } from "./schema.ts";

/** Notes a run that is to be erased along with this one. */
export function adopt({ db }: Storage, id: string): void {
  db.insert(children).values({ id }).onConflictDoNothing().run();
}

export function takeChildren({ db }: Storage): string[] {
  return db
    .delete(children)
    .returning()
    .all()
    .map(({ id }) => id);
}
