import { DatabaseSync, type SQLInputValue, type StatementSync } from "node:sqlite";

/** One object's SQLite, in memory, behind the part of workerd's interface that Stint and drizzle use. */
export class Database {
  #db = new DatabaseSync(":memory:");
  readonly #statements = new Map<string, StatementSync>();

  exec(sql: string, params: unknown[]) {
    const statement = this.#prepare(sql);
    const rows = (statement.all(...params.map(toSqlite)) as unknown as unknown[][]).map((row) => row.map(fromSqlite));
    const toArray = () => {
      const names = statement.columns().map(({ name }) => name);
      return rows.map((row) => Object.fromEntries(names.map((name, index) => [name, row[index]])));
    };
    return { toArray, raw: () => rows.values(), next: () => toArray().values().next() };
  }

  transaction<T>(change: () => T): T {
    const db = this.#db;
    db.exec("SAVEPOINT change");
    try {
      return change();
    } catch (error) {
      db.exec("ROLLBACK TO change");
      throw error;
    } finally {
      db.exec("RELEASE change");
    }
  }

  clear(): void {
    this.#statements.clear();
    this.#db = new DatabaseSync(":memory:");
  }

  close(): void {
    this.#db.close();
  }

  #prepare(sql: string): StatementSync {
    let statement = this.#statements.get(sql);
    if (!statement) {
      statement = this.#db.prepare(sql);
      statement.setReturnArrays(true);
      this.#statements.set(sql, statement);
    }
    return statement;
  }
}

function toSqlite(value: unknown): SQLInputValue {
  return value instanceof ArrayBuffer ? new Uint8Array(value) : ((value ?? null) as SQLInputValue);
}

function fromSqlite(value: unknown): unknown {
  return value instanceof Uint8Array ? value.slice().buffer : value;
}
