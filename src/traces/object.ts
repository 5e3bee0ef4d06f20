import { DurableObject } from "#workers";
import { StintError } from "../engine/stint-error.ts";
import { type Answer, answer } from "../platform/calls.ts";
import { lostMigrationRace, type Statement } from "../platform/migrations.ts";
import type { EmbeddedStore } from "./drivers.ts";

/** The trace store when `LIBSQL_URL` is not set: one object's SQLite, given the same SQL as a libSQL server. */
export class StintTraces extends DurableObject implements EmbeddedStore {
  execute(statements: Statement[]): Promise<Answer<unknown[][][]>> {
    const { storage } = this.ctx;
    const run = ({ sql, params }: Statement) => [...storage.sql.exec(sql, ...params).raw()];
    return answer(() => {
      try {
        return storage.transactionSync(() => statements.map(run));
      } catch (error) {
        // The first requests all find the store empty. Thrown as it is, each loser's error would be logged as a crash.
        throw lostMigrationRace(error) ? new StintError("unavailable", "The trace store is being set up.") : error;
      }
    });
  }
}
