import type { Command } from "commander";
import { stint } from "../connection.ts";
import { started, timeoutOption, waitOption } from "../follow.ts";

export function addErase(program: Command): void {
  program
    .command("erase")
    .description("erase all that a tenant or a person has, for good")
    .option("--tenant <id>")
    .option("--subject <subject>", "with no --tenant, in every tenant")
    .addOption(waitOption())
    .addOption(timeoutOption())
    .action(async ({ tenant, subject, ...options }) =>
      started(await stint().erasures.create({ tenant, subject }), options),
    );
}
