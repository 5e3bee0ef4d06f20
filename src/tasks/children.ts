import { type Effect, SELF } from "../engine/journal.ts";
import type { Storage } from "../platform/storage.ts";
import { children } from "./schema.ts";

export interface Adoption {
  type: "adopt";
  runId: string;
}

/** Tells a run of a child that was not started through its own outbox. */
export function adoption(runId: string): Effect {
  return { to: SELF, message: { type: "adopt", runId } satisfies Adoption };
}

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
