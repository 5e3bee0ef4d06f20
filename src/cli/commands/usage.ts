import type { Command } from "commander";
import type { UsageRow } from "../../client/api-types.ts";
import { stint } from "../connection.ts";
import { Failure } from "../failure.ts";
import { flags } from "../flags.ts";
import { word } from "../input.ts";
import { hint, stdout } from "../terminal.ts";
import { show, table } from "../views.ts";

const EXAMPLES = `
Examples:
  stint usage --group-by tenant --from 2027-01-01 --to 2027-02-01 --csv
  stint usage --tenant acme --group-by day,model --from 7d --timezone America/New_York`;

export function addUsage(program: Command): void {
  program
    .command("usage")
    .description("add up model calls, tokens and costs, to bill from")
    .option("--tenant <id>")
    .option("--subject <id>")
    .option("--from <time>", "a time, a date, or how long ago, such as 30d")
    .option("--to <time>", "calls from this time on are left out")
    .option("--group-by <groups>", "any of day, tenant, subject, agent, task, model and eval")
    .option("--timezone <name>", "for dates and days, such as America/New_York; UTC by default")
    .option("--evals <choice>", "include (the default), exclude or only", word<"include" | "exclude" | "only">)
    .option("--csv", "print CSV")
    .addHelpText("after", EXAMPLES)
    .action(async ({ csv, ...query }) => {
      if (csv && flags.json) throw new Failure("usage", "Choose one of --csv and --json.");
      if (csv) return stdout.write(await stint().usage.csv(query));
      await show(stint().usage.query(query), ({ data }) => {
        if (data.length === 0) hint("No model calls.");
        else table(data.map(brief));
      });
    });
}

/** Without the finer counts of tokens, to fit a terminal. */
function brief({ cachedInputTokens, cacheWriteTokens, reasoningTokens, ...row }: UsageRow) {
  return Object.fromEntries(
    Object.entries(row).map(([name, cell]) => [name, typeof cell === "boolean" ? String(cell) : cell]),
  );
}
