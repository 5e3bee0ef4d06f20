import { DurableObject } from "#workers";
import { type Answer, answer } from "../platform/calls.ts";
import type { Statement } from "../platform/migrations.ts";
import type { EmbeddedStore } from "./drivers.ts";

/** The trace store when `LIBSQL_URL` is not set: one object's SQLite, given the same SQL as a libSQL server. */
export class StintTraces extends DurableObject implements EmbeddedStore {
  execute(statements: Statement[]): Promise<Answer<unknown[][][]>> {
    const { storage } = this.ctx;
    return answer(() =>
      storage.transactionSync(() => statements.map(({ sql, params }) => [...storage.sql.exec(sql, ...params).raw()])),
    );
  }
}
