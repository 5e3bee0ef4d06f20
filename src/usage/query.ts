import { and, type SQL, sql } from "drizzle-orm";
import { StintError } from "../engine/stint-error.ts";
import { clock } from "../platform/clock.ts";
import { offsetOf } from "../traces/query/buckets.ts";
import { execute, statement } from "../traces/store.ts";
import { readMoment, type Window } from "../traces/window.ts";
import { Zone } from "../traces/zone.ts";
import type { Group, UsageQuery, UsageRow } from "./resources.ts";
import { bookings, FIGURES, HOUR_MS, hours } from "./schema.ts";

/** A libSQL server answers with at most 10 MB. */
const MAX_ROWS = 20_000;
const DAY_MS = 24 * HOUR_MS;
const FOR_EVER = 2 ** 30 * HOUR_MS;

const list = (parts: SQL[]) => sql.join(parts, sql`, `);
const literal = (value: number) => sql.raw(String(value));
const hourOf = (time: number) => Math.floor(time / HOUR_MS) * HOUR_MS;
const during = ({ since, until }: Window) => sql`time >= ${since} AND time < ${until}`;

/** One row, or one for each group, in the groups' order. */
export async function readUsage(query: UsageQuery): Promise<UsageRow[]> {
  const { groupBy = [] } = query;
  const zone = query.timezone === undefined ? undefined : new Zone(query.timezone);
  const window = windowOf(query, zone);
  const wall = zone && groupBy.includes("day") ? sql`time + ${offsetOf(sql`time`, zone, window)}` : sql`time`;
  const keys = groupBy.map((group) =>
    group === "day" ? sql`CAST((${wall}) / ${literal(DAY_MS)} AS INTEGER) AS day` : sql.raw(group),
  );
  const figures = FIGURES.map((figure) => sql.raw(bookings[figure].name));
  const parts = sourcesOf(query, window, zone).map((source) => sql`SELECT ${list([...keys, ...figures])} ${source}`);

  const groups = groupBy.map((group) => sql.raw(group));
  // JSON keeps 15 digits of a fraction, so a cost travels as whole billionths.
  const totals = figures.map((figure, index) =>
    FIGURES[index] === "cost" ? sql`CAST(round(total(cost) * 1e9) AS INTEGER)` : sql`coalesce(sum(${figure}), 0)`,
  );
  const grouped = groups.length > 0 ? sql`GROUP BY ${list(groups)} ORDER BY ${list(groups)}` : sql``;
  const select = sql`SELECT json_array(${list([...groups, ...totals])})
    FROM (${sql.join(parts, sql` UNION ALL `)}) ${grouped} LIMIT ${MAX_ROWS + 1}`;
  const [rows = []] = await execute([statement(select)], "read");
  // Part of a bill must not pass for all of it.
  if (rows.length > MAX_ROWS) {
    const message = `That is over ${MAX_ROWS} rows. Name a tenant, bring from and to closer, or group by less.`;
    throw new StintError("invalid_request", message);
  }
  return rows.map(([cells]) => rowOf(groupBy, JSON.parse(String(cells))));
}

function windowOf({ from, to }: UsageQuery, zone: Zone | undefined): Window {
  const since = from === undefined ? 0 : readMoment("from", from, zone);
  const until = to === undefined ? FOR_EVER : readMoment("to", to, zone);
  if (until > since) return { since, until };
  throw new StintError("invalid_request", "to is not after from. A day's usage runs from that date to the next.");
}

/** Whole hours come from their sums where those can answer, and the rest from the bookings. */
function sourcesOf({ tenant, subject, evals, groupBy = [] }: UsageQuery, window: Window, zone?: Zone): SQL[] {
  const ofEvals = evals === "only" ? sql`eval = 1` : evals === "exclude" ? sql`eval = 0` : undefined;
  const ofTenant = tenant === undefined ? undefined : sql`tenant = ${tenant}`;
  const booked = (part: Window) => {
    // Bookings are found by tenant, and the sums know which tenants had any.
    const active = sql`tenant IN (SELECT tenant FROM ${hours} WHERE ${during({ ...part, since: hourOf(part.since) })})`;
    const where = and(ofTenant ?? active, during(part), ofEvals);
    return subject === undefined
      ? sql`FROM ${bookings} WHERE ${where}`
      : sql`FROM ${bookings} INDEXED BY stint_usage_subject WHERE ${where} AND subject = ${subject}`;
  };

  const whole = { since: hourOf(window.since + HOUR_MS - 1), until: hourOf(window.until) };
  const needsSubjects = subject !== undefined || groupBy.includes("subject");
  const splitsHours = zone && groupBy.includes("day") && !keepsWholeHours(zone, window);
  if (needsSubjects || splitsHours || whole.until <= whole.since) return [booked(window)];
  const edges = [
    { since: window.since, until: whole.since },
    { since: whole.until, until: window.until },
  ];
  return [
    sql`FROM ${hours} WHERE ${and(ofTenant, during(whole), ofEvals)}`,
    ...edges.filter(({ since, until }) => since < until).map(booked),
  ];
}

/** India's days, for one, begin on the half hour. */
function keepsWholeHours(zone: Zone, window: Window): boolean {
  const until = Math.min(window.until, clock.now());
  const since = Math.max(window.since, until - 3650 * DAY_MS);
  return [since, ...zone.changes(since, until)].every((time) => zone.offsetAt(time) % HOUR_MS === 0);
}

function rowOf(groups: Group[], cells: (string | number | null)[]): UsageRow {
  const keys = groups.map((group, index) => {
    const cell = cells[index];
    if (group === "day") return [group, new Date(Number(cell) * DAY_MS).toISOString().slice(0, 10)];
    return [group, group === "eval" ? cell === 1 : group === "model" ? cell : cell || null];
  });
  const { cost, ...counts } = Object.fromEntries(FIGURES.map((name, index) => [name, cells[groups.length + index]]));
  const unknown = cost === 0 && counts.unpricedCalls !== 0;
  return { ...Object.fromEntries(keys), cost: unknown ? null : Number(cost) / 1e9, ...counts };
}
