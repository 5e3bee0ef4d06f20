import { createHash, randomUUID } from "node:crypto";
import { basename } from "node:path";
import { type Command, InvalidArgumentError, Option } from "commander";
import type { Eval, OnceOptions } from "../../client/index.ts";
import { explain, stint } from "../connection.ts";
import { checkScorers, judge, printReport, thresholdOption } from "../eval-report.ts";
import { Failure } from "../failure.ts";
import { flags } from "../flags.ts";
import { state, when } from "../format.ts";
import { each, idempotencyOption, jsonObject, readBytes, wholeNumber } from "../input.ts";
import { hint, status, stdout } from "../terminal.ts";
import { limitOption, list, show, take } from "../views.ts";

type Start = Parameters<ReturnType<typeof stint>["evals"]["start"]>[0];

const FILE = /^-$|[/\\]|\.(csv|tsv|txt|json|jsonl|ndjson)$/i;
const BAR = 24;

export function addEvals(program: Command): void {
  program
    .command("eval")
    .description("run an eval, and fail if it scores below a threshold")
    .argument("[name]", "an eval in the code; needless if there is only one")
    .addOption(thresholdOption())
    .option("-d, --dataset <file or id>", "a file of CSV, JSON or JSON Lines, or a stored dataset")
    .addOption(new Option("--agent <id>", "what to evaluate").conflicts(["task", "prompt"]))
    .addOption(new Option("--task <id>", "or a task").conflicts("prompt"))
    .option("--prompt <id>", "or a prompt")
    .option("--scorer <name>", "such as exact-match or contains; may be repeated", each())
    .option("--trials <count>", "for each case", wholeNumber)
    .option("--concurrency <count>", "trials at once", wholeNumber)
    .option("--timeout <duration>", "for one trial")
    .option("--prompt-version <id=number>", "may be repeated", each(promptVersion))
    .option("--mocks <json>", "what tools give in place of running, by name", jsonObject("--mocks"))
    .option("--live-tool <name>", "a tool that runs for real; may be repeated", each())
    .option("--baseline <id>", "an earlier eval to compare with, or latest")
    .option("--label <text>", "such as a commit")
    .addOption(casesOption())
    .addOption(idempotencyOption())
    .action(
      async (name, { threshold = [], agent, task, prompt, scorer, liveTool, promptVersion, limit, ...options }) => {
        const target = agent ? { agent } : task ? { task } : prompt ? { prompt } : undefined;
        const report = await start({
          ...options,
          eval: name ?? (target ? undefined : await onlyEval()),
          target,
          scorers: scorer,
          liveTools: liveTool,
          prompts: promptVersion && Object.fromEntries(promptVersion),
        });
        const ended = await watch(report, () => checkScorers(report, threshold));
        await printReport(ended, limit);
        judge(ended, threshold);
      },
    );

  const evals = program.command("evals").description("list, show and cancel evals");

  evals
    .command("list", { isDefault: true })
    .description("newest first")
    .option("--name <name>")
    .addOption(limitOption())
    .action(({ limit, name }) =>
      list(
        "evals",
        take(limit, (page) => stint().evals.list({ name, ...page })),
        (report) => ({
          ID: report.id,
          NAME: report.label ? `${report.name} (${report.label})` : report.name,
          STATUS: state(report.status),
          STARTED: when(report.createdAt),
          SCORES: report.scores.map(({ scorer, mean }) => `${scorer} ${mean?.toFixed(2) ?? "none"}`).join(", "),
        }),
      ),
    );

  evals
    .command("show <id>")
    .description("its results and scores")
    .addOption(thresholdOption())
    .addOption(casesOption())
    .action(async (id, { threshold, limit }) => {
      const report = await stint().evals.retrieve(id);
      checkScorers(report, threshold ?? []);
      await printReport(report, limit);
      if (threshold) judge(report, threshold);
    });

  evals
    .command("cancel <id>")
    .description("stop it, and keep what it has scored")
    .action(async (id) => {
      const report = await stint().evals.cancel(id);
      if (report.status !== "canceled") throw new Failure("failed", `${id} had already ended as ${report.status}.`);
      await show(report, () => stdout.line(`Canceled ${id}.`));
    });
}

const casesOption = () =>
  new Option("-n, --limit <count>", "how many cases to show, the worst first").argParser(wholeNumber).default(20);

function promptVersion(text: string): [string, number] {
  const [, id, version] = text.match(/^\s*(.+?)\s*=\s*v?(\d+)\s*$/) ?? [];
  if (id) return [id, Number(version)];
  throw new InvalidArgumentError("Give a prompt and its version, such as support=3.");
}

async function onlyEval(): Promise<string> {
  const names = (await stint().evals.definitions()).data.map(({ id }) => id);
  if (names.length === 1) return String(names[0]);
  const known =
    names.length > 0 ? `Name one of the app's evals (${names.join(", ")}), or` : "The app defines no eval, so";
  throw new Failure("usage", `${known} give --dataset, --scorer and one of --agent, --task and --prompt.`);
}

/** The app reads a file as it reads any dataset. An eval keeps its own copy of the cases, so the upload can go. */
async function start({
  idempotencyKey = randomUUID(),
  ...options
}: Start & { dataset?: string } & OnceOptions): Promise<Eval> {
  const { datasets, evals } = stint();
  if (!options.dataset || !FILE.test(options.dataset)) return evals.start(options, { idempotencyKey });
  const name = basename(options.dataset).replace(/[^\w.-]/g, "_");
  const bytes = await readBytes(options.dataset);
  // A repeat must make the same request, name and all.
  const mark = createHash("sha256").update(idempotencyKey).update(bytes).digest("hex").slice(0, 8);
  const dataset = `file-${mark}-${name.slice(0, 60)}`;
  await datasets.upload(dataset, bytes);
  try {
    return await evals.start({ ...options, dataset }, { idempotencyKey });
  } finally {
    await datasets
      .delete(dataset)
      .catch(() => hint(`The upload could not be removed. Run: stint datasets delete ${dataset}`));
  }
}

/** An eval spends money, so one that nobody wants the result of is cancelled. */
async function watch({ id, name }: Eval, check: () => void): Promise<Eval> {
  const { evals } = stint();
  const interrupt = new AbortController();
  const abort = () => interrupt.abort(new Failure("interrupted", `Canceled ${id}.`));
  process.once("SIGINT", abort).once("SIGTERM", abort);
  try {
    check();
    if (!flags.json) hint(`Running ${name} as ${id}`);
    return await evals.wait(id, { signal: interrupt.signal, onProgress: showProgress });
  } catch (error) {
    if (error instanceof Failure) await evals.cancel(id);
    else hint(`It may still be running. See: stint evals show ${id}`);
    throw explain(error);
  } finally {
    process.off("SIGINT", abort).off("SIGTERM", abort);
  }
}

function showProgress({ progress: { done, total, failed } }: Eval): void {
  const bar = "█".repeat(Math.round((BAR * done) / total)).padEnd(BAR, "░");
  status(`${bar} ${done}/${total} trials${failed > 0 ? `, ${failed} failed` : ""}`);
}
