import { type Command, Option } from "commander";
import type { Prompt } from "../../client/api-types.ts";
import { stint } from "../connection.ts";
import { dollars, plain, when } from "../format.ts";
import { jsonObject, number, readText, wholeNumber } from "../input.ts";
import { stdout } from "../terminal.ts";
import { fields, limitOption, list, show, take } from "../views.ts";

export function addPrompts(program: Command): void {
  const prompts = program.command("prompts").description("show prompts, and override them without a deploy");

  prompts
    .command("list", { isDefault: true })
    .description("the app's prompts")
    .addOption(limitOption(100))
    .action(({ limit }) =>
      list("prompts", take(limit, stint().prompts.list), ({ id, code, override, description }) => ({
        ID: id,
        CODE: `v${code.version}`,
        OVERRIDE: override && `v${override.version}, ${override.problem ? "ignored" : `${override.percentage}%`}`,
        DESCRIPTION: description,
      })),
    );

  prompts
    .command("show <id>")
    .description("its text in the code, and its override")
    .action((id) => show(stint().prompts.retrieve(id), describe));

  prompts
    .command("override <id>")
    .description("replace its text, model or settings")
    .option("--content <text>")
    .addOption(new Option("-f, --file <path>", "the text, from a file or - for standard input").conflicts("content"))
    .option("--model <name>", "such as openai:gpt-5-mini")
    .option("--settings <json>", 'such as {"temperature":0.2}', jsonObject("--settings"))
    .option("--to-version <number>", "go back to an earlier version instead", wholeNumber)
    .option("--percentage <number>", "of chats and runs; by default, all", (text) => number(text.replace(/%\s*$/, "")))
    .option("--reason <text>", "kept in its history")
    .action(async (id, { file, toVersion, ...body }) => {
      // An editor ends a file with a newline, which is no part of the prompt.
      const content = file === undefined ? body.content : (await readText(file)).replace(/\n+$/, "");
      await show(stint().prompts.override(id, { ...body, content, version: toVersion }), describe);
    });

  prompts
    .command("reset <id>")
    .description("remove the override, and go back to the code")
    .option("--reason <text>", "kept in its history")
    .action((id, query) => show(stint().prompts.removeOverride(id, query), describe));

  prompts
    .command("history <id>")
    .description("who changed it, and why")
    .addOption(limitOption())
    .action((id, { limit }) =>
      list(
        "changes",
        take(limit, (page) => stint().prompts.history(id, page)),
        ({ createdAt, action, version, actor, reason }) => ({
          WHEN: when(createdAt),
          CHANGE: action,
          VERSION: version,
          BY: actor,
          REASON: reason,
        }),
      ),
    );

  prompts
    .command("stats <id>")
    .description("calls, cost and scores, for each version")
    .option("--since <time>", "a time, a date, or how long ago, such as 24h")
    .action((id, query) =>
      list("calls", stint().prompts.stats(id, query), ({ version, calls, failedCalls, costPerCall, scores }) => ({
        VERSION: version,
        CALLS: calls,
        FAILED: failedCalls,
        "COST EACH": dollars(costPerCall),
        SCORES: scores.map(({ scorer, mean }) => `${scorer} ${mean?.toFixed(2) ?? "none"}`).join(", "),
      })),
    );
}

function describe({ id, variables, code, override }: Prompt): void {
  const body = ({ model, settings, content }: Prompt["code"]) => ({
    Model: model,
    Settings: Object.keys(settings).length > 0 ? plain(settings) : null,
    Text: content,
  });
  fields({ Prompt: id, Variables: variables.join(", "), Code: `version ${code.version}`, ...body(code) });
  if (!override) return;
  stdout.line();
  fields({
    Override: `version ${override.version}, for ${override.percentage}%`,
    Ignored: override.problem,
    By: override.actor,
    Reason: override.reason,
    ...body(override),
  });
}
