/** SQL files by name, in the order to apply them. A released one never changes: add another. */
export type Migrations = Record<string, string>;

/** `PRAGMA user_version` is refused in Durable Objects and on Turso, so a table lists what has been applied. */
export const CREATE_APPLIED = "CREATE TABLE IF NOT EXISTS stint_migrations (name TEXT PRIMARY KEY) WITHOUT ROWID";
export const LIST_APPLIED = "SELECT name FROM stint_migrations";

export interface Statement {
  sql: string;
  params: unknown[];
}

/** To run in one transaction. If two writers race, the loser fails on the primary key and changes nothing. */
export function pendingStatements(migrations: Migrations, applied: unknown[]): Statement[] {
  return Object.entries(migrations)
    .filter(([name]) => !applied.includes(name))
    .flatMap(([name, file]) => [
      { sql: "INSERT INTO stint_migrations (name) VALUES (?)", params: [name] },
      ...statementsOf(file).map((sql) => ({ sql, params: [] })),
    ]);
}

export function lostMigrationRace(error: unknown): boolean {
  return String(error).includes("UNIQUE constraint failed: stint_migrations.name");
}

export function statementsOf(file: string): string[] {
  return file.split(/;\s*$/m).filter((sql) => sql.trim());
}
