import type { Command } from "commander";
import { stint } from "../connection.ts";
import { Failure } from "../failure.ts";
import { count, plain, when } from "../format.ts";
import { readBytes } from "../input.ts";
import { stdout } from "../terminal.ts";
import { limitOption, list, show, take } from "../views.ts";

export function addDatasets(program: Command): void {
  const datasets = program.command("datasets").description("keep the cases that evals run");

  datasets
    .command("list", { isDefault: true })
    .description("the stored datasets")
    .addOption(limitOption(100))
    .action(({ limit }) =>
      list("datasets", take(limit, stint().datasets.list), ({ id, cases, updatedAt }) => ({
        ID: id,
        CASES: cases,
        UPDATED: when(updatedAt),
      })),
    );

  datasets
    .command("show <id>")
    .description("its cases")
    .addOption(limitOption(100))
    .action((id, { limit }) =>
      list(
        "cases",
        take(limit, (page) => stint().datasets.cases(id, page)),
        ({ id, input, expected }) => ({ ID: id, INPUT: plain(input), EXPECTED: plain(expected) }),
      ),
    );

  datasets
    .command("upload <id> <file>")
    .description("create it, from CSV, JSON or JSON Lines")
    .option("--replace", "if it exists, erase the cases that it has")
    .action(async (name, file, { replace = false }) => {
      const uploaded = stint()
        .datasets.upload(name, await readBytes(file), { replace })
        .catch((error) => {
          if (error.code !== "dataset_conflict") throw error;
          throw new Failure("failed", error.message.replace("ask to replace it", "pass --replace"), error.code);
        });
      await show(uploaded, ({ id, cases }) => stdout.line(`${id} has ${count(cases, "case")}.`));
    });

  datasets
    .command("delete <id>")
    .description("remove it; past evals keep their cases")
    .action(async (id) => {
      await stint().datasets.retrieve(id); // deleting is silent about a mistyped id
      await show(stint().datasets.delete(id), () => stdout.line(`Deleted ${id}.`));
    });
}
