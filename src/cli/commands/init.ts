import type { Command } from "commander";

export function addInit(program: Command): void {
  program
    .command("init")
    .description("create a project, or add what Stint needs to an existing Worker")
    .argument("[folder]", "by default, this one")
    .option("--guide", "add the rules of replay to AGENTS.md, for coding assistants")
    .option("--no-guide", "do not offer to")
    .option("--no-install", "leave installing the packages to you")
    .option("--from <tarball or git URL>", "where the project gets Stint; by default, where this copy came from")
    .option("--dry-run", "say what would change, and change nothing")
    .action(async (folder, options) => (await import("../setup/init.ts")).init(folder, options));
}
