import * as z from "zod";
import { MAX_DURATION_MS, toMilliseconds } from "../../engine/duration.ts";
import { quote, StintError } from "../../engine/stint-error.ts";
import { duration } from "../../platform/http.ts";
import { spelledAs, word } from "../../platform/input.ts";
import { lazyStrictObject } from "../../platform/lazy.ts";
import { moment, readMoment, readWindow, type Window } from "../window.ts";
import { Zone } from "../zone.ts";
import { type Field, type Source, sources } from "./sources.ts";

const DEFAULT_WINDOW_MS = toMilliseconds("24h");
/** Each takes a parameter, of which a statement has 100. */
const MAX_CONDITIONS = 50;

type Scalar = string | number | boolean | null;

const condition = z.lazy(() => {
  const scalar = z.union([z.string().max(1000), z.number(), z.boolean(), z.null()]);
  const values = z.union([scalar, z.array(scalar).max(1000)]);
  const bound = z.union([z.string().max(1000), z.number()]).optional();
  return z.union(
    [
      values,
      z.strictObject({
        not: values.optional(),
        gt: bound,
        gte: bound,
        lt: bound,
        lte: bound,
        contains: z.string().max(1000).optional(),
      }),
    ],
    "Expected a value, a list of up to 1,000, or an object with any of not, gt, gte, lt, lte and contains",
  );
});
const names = (max: number) =>
  z.union([z.string().max(2000), z.array(z.string().max(100)).max(max)], `Expected a list of up to ${max} names`);

export const queryBody = lazyStrictObject(() => ({
  from: word(Object.keys(sources()) as [keyof ReturnType<typeof sources>]),
  select: names(20)
    .optional()
    .describe('Fields, or "count", and sum, mean, min, max, distinct or p50 to p99.9 of a field, as "sum(cost)"'),
  where: z.record(z.string(), condition).optional(),
  groupBy: names(5).optional(),
  bucket: duration.optional().describe('Also groups by time, in the column "time"'),
  since: moment.optional(),
  until: moment.optional(),
  timezone: z
    .string()
    .max(100)
    .optional()
    .describe('Such as "America/New_York", for dates, buckets and the times in the result. Default UTC'),
  orderBy: names(5).optional().describe('Columns of the result. "-sum(cost)" puts the highest first'),
  limit: z.number().int().min(1).max(10_000).default(1000),
  format: word(["json", "csv"]).optional(),
})).meta({ title: "Query" });

export interface Column {
  name: string;
  /** Null for a count of rows. */
  field: Field | null;
  /** None for a column that is grouped by, or listed. A number is a percentile, in thousandths. */
  aggregate?: "count" | "sum" | "avg" | "min" | "max" | "distinct" | number;
}

export type Condition = { field: Field } & (
  | { is: "in" | "not"; values: (string | number | null)[] }
  | { is: "gt" | "gte" | "lt" | "lte" | "contains"; value: string | number }
);

/** A request with its names resolved, so that nothing a caller wrote goes into SQL as anything but a value. */
export interface Plan {
  source: Source;
  window: Window;
  zone: Zone | undefined;
  conditions: Condition[];
  bucketMs: number | undefined;
  /** After the bucket's, if there is one. */
  columns: Column[];
  grouped: boolean;
  order: { index: number; descending: boolean }[];
  limit: number;
}

const AGGREGATES: Record<string, Column["aggregate"]> = {
  count: "count",
  sum: "sum",
  mean: "avg",
  avg: "avg",
  min: "min",
  max: "max",
  distinct: "distinct",
  median: 500,
};

const UNMOVED_BY_REPEATS: Column["aggregate"][] = ["min", "max", "distinct"];

export function plan(request: z.output<typeof queryBody>): Plan {
  const source: Source = sources()[request.from];
  const zone = request.timezone === undefined ? undefined : new Zone(request.timezone);
  const find = (given: string): [string, Field] => {
    const name = spelledAs(given, Object.keys(source.fields), { tags: "tag" });
    if (name && source.fields[name]) return [name, source.fields[name]];
    throw refusal(`${request.from} has no field ${quote(given)}. It has: ${Object.keys(source.fields).join(", ")}.`);
  };

  const bucketMs = request.bucket === undefined ? undefined : toMilliseconds(request.bucket);
  if (bucketMs !== undefined && bucketMs < 1000) throw refusal("bucket must be at least a second.");
  const groups = listOf("groupBy", request.groupBy, 5)
    .map(find)
    .map(([name, field]): Column => ({ name, field }));
  const selected = listOf("select", request.select ?? "count", 20).map((given) => readColumn(given, find));
  const grouped = groups.length > 0 || bucketMs !== undefined || selected.some(({ aggregate }) => aggregate);
  const columns = [...new Map([...groups, ...selected].map((column) => [column.name, column])).values()];
  const loose = columns.slice(groups.length).find(({ aggregate }) => !aggregate);
  if (grouped && loose)
    throw refusal(
      `${loose.name} is selected beside totals. Add it to groupBy, or aggregate it, as in "max(${loose.name})".`,
    );
  // A field with several values repeats its row for each, which is right only if they are the groups.
  const repeating = selected.find(({ field }) => field?.join && !groups.some((by) => by.field?.join === field.join));
  const inflated = selected.find(
    ({ field, aggregate }) =>
      aggregate && !UNMOVED_BY_REPEATS.includes(aggregate) && field?.join !== repeating?.field?.join,
  );
  if (repeating && inflated)
    throw refusal(`Beside ${repeating.name}, ${inflated.name} would count a row more than once. Ask in two queries.`);
  if (columns.length === 0) throw refusal('select is empty. Name a field, or "count".');

  const conditions = Object.entries(request.where ?? {}).flatMap(([name, given]) =>
    readConditions(find(name), given, zone),
  );
  if (conditions.length > MAX_CONDITIONS) throw refusal(`where has over ${MAX_CONDITIONS} conditions. Use fewer.`);

  const header = [...(bucketMs ? ["time"] : []), ...columns.map(({ name }) => name)];
  const order = listOf("orderBy", request.orderBy, 5).map((given) => {
    const bare = given.replace(/^[-+]|\s+(asc|desc)$/gi, "");
    const index = header.indexOf(bucketMs && bare.toLowerCase() === "time" ? "time" : readColumn(bare, find).name);
    if (index < 0)
      throw refusal(`orderBy names ${quote(bare)}, which is not in the result. Use one of: ${header.join(", ")}.`);
    return { index, descending: /^-|\sdesc$/i.test(given) };
  });
  // A filter on a time says itself how far back to look.
  const dated = conditions.some(
    (one) => one.field.type === "time" && ("value" in one || (one.is === "in" && !one.values.includes(null))),
  );
  return {
    source,
    zone,
    window: readWindow(request, dated ? MAX_DURATION_MS : DEFAULT_WINDOW_MS, zone),
    conditions,
    bucketMs,
    columns,
    grouped,
    order,
    limit: request.limit,
  };
}

function listOf(name: string, given: string | string[] | undefined, max: number): string[] {
  const list = (typeof given === "string" ? given.split(",") : (given ?? []))
    .map((item) => item.trim())
    .filter(Boolean);
  if (list.length > max) throw refusal(`${name} has over ${max} names. Use fewer.`);
  return [...new Set(list)];
}

function readColumn(given: string, find: (name: string) => [string, Field]): Column {
  const text = given.replaceAll(/\s/g, "");
  if (/^count(\(\*?\))?$/i.test(text)) return { name: "count", field: null, aggregate: "count" };
  const [, spelling, inner = text] = /^([\w.]+)\((.*)\)$/.exec(text) ?? [];
  const [name, field] = find(inner);
  if (spelling === undefined) return { name, field };

  const operation = spelling.toLowerCase();
  const percentile = /^p[1-9]\d?(\.\d)?$/.test(operation) ? Math.round(Number(operation.slice(1)) * 10) : undefined;
  const aggregate = Object.hasOwn(AGGREGATES, operation) ? AGGREGATES[operation] : percentile;
  if (aggregate === undefined)
    throw refusal(
      `There is no aggregate ${quote(spelling)}. Use count, sum, mean, min, max, distinct, or a percentile such as p95.`,
    );
  const needsNumber = aggregate === "sum" || aggregate === "avg" || typeof aggregate === "number";
  if (needsNumber && field.type !== "number")
    throw refusal(`${operation} needs a number, and ${name} is not one. Use count, distinct, min or max.`);
  return { name: `${operation}(${name})`, field, aggregate };
}

function readConditions([name, field]: [string, Field], given: z.output<typeof condition>, zone?: Zone): Condition[] {
  const read = (value: string | number | boolean): string | number => {
    if (field.type === "text") return String(value);
    if (field.type === "time") return typeof value === "number" ? value : readMoment(name, String(value), zone);
    if (String(value).trim() !== "" && Number.isFinite(Number(value))) return Number(value);
    throw refusal(`${name} is a number, and cannot be compared with ${quote(String(value))}.`);
  };
  const readExact = (value: string | number | boolean) => {
    const known = field.choices ? spelledAs(String(value), field.choices) : read(value);
    if (known !== undefined) return known;
    throw refusal(`${name} is never ${quote(String(value))}. Use one of: ${field.choices?.join(", ")}.`);
  };
  const readAll = (list: Scalar | Scalar[]) => [list].flat().map((value) => (value === null ? null : readExact(value)));
  if (given === null || typeof given !== "object" || Array.isArray(given))
    return [{ field, is: "in", values: readAll(given) }];

  const { not, ...bounds } = given;
  const compared = Object.entries(bounds).flatMap(([is, value]) =>
    value === undefined ? [] : ({ field, is, value: read(value) } as Condition),
  );
  return not === undefined ? compared : [...compared, { field, is: "not", values: readAll(not) }];
}

function refusal(message: string): StintError {
  return new StintError("invalid_request", message);
}
