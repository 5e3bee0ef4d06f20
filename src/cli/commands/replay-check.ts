import type { Command } from "commander";
import { EXIT, Failure } from "../failure.ts";
import { count } from "../format.ts";
import { findProject } from "../project.ts";
import { checkAll, type LiveRun, listLiveRuns, type Verdict } from "../replay/checking.ts";
import { openSandbox } from "../replay/sandbox.ts";
import { paint, status, stdout } from "../terminal.ts";
import { show } from "../views.ts";

const IDS_SHOWN = 5;

/** The runs of one version of a task that have one cause. */
interface Group {
  task: string;
  version: number;
  message: string;
  recorded: string | null;
  asked: string | null;
  runs: string[];
}

interface Report {
  live: number;
  fine: number;
  held: Group[];
  unchecked: Group[];
}

export function addReplayCheck(program: Command): void {
  program
    .command("replay-check")
    .description("replay the app's live runs against the code here, and list those that a deploy would hold")
    .action(async () => {
      const project = findProject();
      if (!project)
        throw new Failure("usage", "There is no wrangler configuration here or above. Run this in your project.");
      const runs = await listLiveRuns();
      status("Bundling the Worker");
      const sandbox = await openSandbox(project);
      const verdicts = await checkAll(runs, sandbox).finally(sandbox.close);

      const tally = (is: Verdict["is"]) => verdicts.filter((verdict) => verdict.is === is).length;
      const [held, unchecked] = [groups("held", runs, verdicts), groups("unchecked", runs, verdicts)];
      await show({ live: runs.length - tally("ended"), fine: tally("fine"), held, unchecked }, print);
      if (held.length + unchecked.length > 0) process.exitCode = EXIT.failed;
    });
}

/** The largest first. A cause is the same whichever token, or round of a loop, it names. */
function groups(is: "held" | "unchecked", runs: LiveRun[], verdicts: Verdict[]): Group[] {
  const byCause = new Map<string, Group>();
  for (const [index, { id, taskIdentifier: task, version }] of runs.entries()) {
    const verdict = verdicts[index];
    if (verdict?.is !== is) continue;
    const { message, recorded = null, asked = null } = verdict;
    const cause = JSON.stringify([task, version, message.replace(/[0-9a-f]{32}|#[\d/]+/g, "")]);
    const group = byCause.get(cause) ?? { task, version, message, recorded, asked, runs: [] };
    byCause.set(cause, group);
    group.runs.push(id);
  }
  return [...byCause.values()].sort((a, b) => b.runs.length - a.runs.length);
}

function print({ live, fine, held, unchecked }: Report): void {
  const outcomes = [
    ["red", "would be held", held],
    ["yellow", "could not be checked", unchecked],
  ] as const;
  const totals = [`${fine} would go on`];
  for (const [colour, outcome, found] of outcomes) {
    for (const { task, version, message, runs } of found) {
      stdout.line(paint(colour, `${count(runs.length, "run")} of ${task} (version ${version}) ${outcome}`));
      stdout.line(`  ${message}`);
      for (const id of runs.slice(0, IDS_SHOWN)) stdout.line(`  ${id}`);
      if (runs.length > IDS_SHOWN)
        stdout.line(paint("dim", `  and ${runs.length - IDS_SHOWN} more, which --json lists`));
      stdout.line();
    }
    if (found.length > 0) totals.push(`${found.flatMap(({ runs }) => runs).length} ${outcome}`);
  }
  stdout.line(`Of ${count(live, "live run")}, ${totals.join(", ")}.`);
}
