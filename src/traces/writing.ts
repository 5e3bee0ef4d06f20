import { getTableColumns, getTableName } from "drizzle-orm";
import { capabilities } from "../capability/capability.ts";
import type { Statement } from "../platform/migrations.ts";
import { erase } from "./deleting.ts";
import { countFailure, isFailure } from "./errors.ts";
import type { EraseEvent, TraceEvent } from "./events.ts";
import { incidentOf, incidentSink } from "./incidents.ts";
import { purgeLatecomers } from "./latecomers.ts";
import { inPieces } from "./pieces.ts";
import { type Projected, project } from "./projection.ts";
import { type TableName, tables } from "./schema.ts";
import { asJson, execute } from "./store.ts";

type Added = Exclude<TraceEvent, EraseEvent>;

/** An object's SQLite takes no parameter over 2 MB, and rows can be several times the size of their events. */
const MAX_PARAMETER_CHARACTERS = 500_000;

/** An index is rewritten, and billed, for any column that is set, changed or not. */
const FIXED = new Set(["id", "source", "path", "position", "kind", "task", "tenant"]);

/** Harmless to repeat. Erasures go first: their tombstones turn away what came before, and an id may be used again. */
export async function writeEvents(events: TraceEvent[]): Promise<void> {
  for (const event of events) if (event.table === "erased") await erase(event);
  // After a rollback, an event may be for a table that this code lacks. It must not block the rest for good.
  const added = events.filter((event): event is Added => event.table in tables);
  if (added.length > 0) await add(added);
  await purgeLatecomers(added);
}

async function add(events: Added[]): Promise<void> {
  const rows = events.flatMap((event) => (event.table === "spans" ? project(event) : [event]));
  const upserts = [...Map.groupBy(rows, ({ table }) => table)].flatMap(([name, group]) => upsert(name, group));
  const spans = events.flatMap((event) => (event.table === "spans" ? [event.row] : []));
  const projected = capabilities().flatMap(({ projection }) => projection?.write(spans) ?? []);
  const failed = spans.filter(isFailure);
  const counts = failed.map(countFailure);
  const results = await execute([...upserts, ...counts.flat(), ...projected], "write");

  let end = upserts.length;
  const novel = failed.flatMap((span, index) => {
    end += counts[index]?.length ?? 0;
    const novelty = results[end - 1]?.[0]?.[0] as "new" | "returned" | undefined;
    return novelty ? [incidentOf(`error.${novelty}`, span)] : [];
  });
  if (novel.length > 0) await incidentSink.report(novel);
}

/** Many rows travel as one JSON parameter, since a statement takes only 100. */
function upsert(name: TableName, events: Projected[]): Statement[] {
  const table = getTableName(tables[name]);
  const columns = Object.entries(getTableColumns(tables[name])).filter(([field]) => field !== "ordinal");
  const rows = events.map(({ row }) => {
    const fields: Record<string, unknown> = row;
    return asJson(
      columns.map(([field, column]) => (fields[field] == null ? null : column.mapToDriverValue(fields[field]))),
    );
  });
  const names = columns.map(([, column]) => column.name);
  const source = names.indexOf("source");
  const changing = names.filter((column) => !FIXED.has(column));
  const sql = `INSERT INTO ${table} (${names.join(", ")})
    SELECT ${names.map((_, index) => `value ->> ${index}`).join(", ")} FROM json_each(?)
    WHERE ${source < 0 ? "true" : `NOT EXISTS (SELECT 1 FROM stint_erased WHERE source = value ->> ${source})`}
    ON CONFLICT (id) DO UPDATE SET ${changing.map((column) => `${column} = excluded.${column}`).join(", ")}
    WHERE excluded.revision > ${table}.revision`;
  return inPieces(rows, MAX_PARAMETER_CHARACTERS, (row) => row.length).map((piece) => ({
    sql,
    params: [`[${piece.join()}]`],
  }));
}
