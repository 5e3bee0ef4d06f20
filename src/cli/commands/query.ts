import { type Command, InvalidArgumentError } from "commander";
import type { Query } from "../../client/api-types.ts";
import { stint } from "../connection.ts";
import { Failure } from "../failure.ts";
import { flags } from "../flags.ts";
import { each, readJson, wholeNumber, word } from "../input.ts";
import { hint, stdout } from "../terminal.ts";
import { show, table } from "../views.ts";

const OPERATORS = { "!=": "not", ">=": "gte", "<=": "lte", ">": "gt", "<": "lt", "~": "contains" } as const;
const EXAMPLES = `
Examples:
  stint query runs --select "task, count, p95(durationMs)" --group-by task --since 24h
  stint query modelCalls --select "sum(cost)" --bucket 1d --csv
  stint query runs --select id,task --where status=failed,crashed --where "durationMs>5000"`;

export function addQuery(program: Command): void {
  program
    .command("query")
    .description("count, add up and list runs, turns, model calls or scores")
    .argument("[from]", "runs, turns, modelCalls or scores", word<Query["from"]>)
    .option("--select <columns>", "fields, count, or sum, mean, min, max, distinct or p95 of a field")
    .option("--where <filter>", "field=a,b, or with != > >= < <= or ~ (contains); may be repeated", each(filter))
    .option("--group-by <fields>")
    .option("--bucket <duration>", "also group by time, such as 1h")
    .option("--since <time>", "a time, a date, or how long ago, such as 24h")
    .option("--until <time>")
    .option("--timezone <name>", "for dates, buckets and times, such as America/New_York; UTC by default")
    .option("--order-by <columns>", "-count puts the highest first")
    .option("-n, --limit <count>", "how many rows, 1,000 by default", wholeNumber)
    .option("-f, --file <path>", "a query as JSON, which the other options override")
    .option("--csv", "print CSV")
    .addHelpText("after", EXAMPLES)
    .action(async (from, { file, csv, where, ...options }) => {
      if (csv && flags.json) throw new Failure("usage", "Choose one of --csv and --json.");
      const saved = file === undefined ? {} : ((await readJson(file)) as Partial<Query>);
      const query = { ...saved, ...options, from: from ?? saved?.from, format: undefined } as Query;
      if (!query.from) throw new Failure("usage", "Name what to query: runs, turns, modelCalls or scores.");
      if (where) query.where = { ...query.where, ...combine(where) };
      const onTruncated = () => hint("There are more rows than these. Raise --limit to get them.");
      if (csv) return stdout.write(await stint().traces.csv(query, { onTruncated }));

      await show(stint().traces.query(query), ({ columns, data, truncated }) => {
        if (data.length === 0) hint("No rows.");
        else table(data.map((row) => Object.fromEntries(columns.map((name) => [name, readable(row[name])]))));
        if (truncated) hint(`There are more than these ${data.length} rows. Raise --limit to see them.`);
      });
    });
}

const readable = (value: string | number | null | undefined) =>
  typeof value === "number" && stdout.isTerminal && !Number.isInteger(value) ? Number(value.toPrecision(6)) : value;

type Filter = [field: string, condition: NonNullable<Query["where"]>[string]];

/** Values go as text: the app knows each field's type. */
function filter(text: string): Filter {
  const [, field, operator = "", value = ""] = text.match(/^\s*([\w.]+)\s*(!=|>=|<=|==?|>|<|~)\s*(.*?)\s*$/s) ?? [];
  if (!field) throw new InvalidArgumentError("Write a field, an operator and a value, such as status=failed.");
  const values = value.split(",").map((one) => (one.trim() === "null" ? null : one.trim()));
  const name = OPERATORS[operator as keyof typeof OPERATORS];
  return [field, name ? { [name]: name === "not" ? values : value } : values];
}

/** Two bounds on one field make a range. Any other pair would lose one of the two. */
function combine(filters: Filter[]): Query["where"] {
  const where = new Map<string, Filter[1]>();
  for (const [field, condition] of filters) {
    const earlier = where.get(field) as object | undefined;
    const clash =
      [earlier, condition].some(Array.isArray) || Object.keys(condition ?? {}).some((key) => key in (earlier ?? {}));
    if (earlier && clash) {
      throw new Failure("usage", `--where names ${field} twice. List its values together, as in ${field}=a,b.`);
    }
    where.set(field, earlier ? { ...earlier, ...(condition as object) } : condition);
  }
  return Object.fromEntries(where);
}
