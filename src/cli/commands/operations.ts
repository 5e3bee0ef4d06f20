import type { Command } from "commander";
import type { ErrorGroup, LogLine, Queue } from "../../client/api-types.ts";
import { stint } from "../connection.ts";
import { EXIT } from "../failure.ts";
import { plain, state, when } from "../format.ts";
import { readHealth } from "../health.ts";
import { word } from "../input.ts";
import { stdout } from "../terminal.ts";
import { fields, limitOption, list, show, take } from "../views.ts";

export function addOperations(program: Command): void {
  program
    .command("logs")
    .description("search what runs and turns have logged, newest first")
    .argument("[words...]", "all must be in the line")
    .option("--level <level>", "debug, info, warn or error, and those above it", word<LogLine["level"]>)
    .option("--task <id>")
    .option("--agent <id>")
    .option("--run <id>")
    .option("--chat <id>")
    .option("--since <time>", "a time, a date, or how long ago, such as 24h")
    .option("--until <time>")
    .addOption(limitOption(50))
    .action((words, { limit, run, chat, ...filter }) => {
      const query = { ...filter, q: words.join(" ") || undefined, runId: run, chatId: chat };
      return list(
        "lines",
        take(limit, (page) => stint().traces.logs({ ...query, ...page })),
        (line) => ({
          WHEN: when(line.at),
          LEVEL: state(line.level),
          ID: line.runId ?? line.chatId,
          MESSAGE: `${line.message} ${plain(line.fields ?? "")}`.trim(),
        }),
      );
    });

  addErrors(program.command("errors").description("list, resolve and ignore failures, grouped by cause"));
  addQueues(program.command("queues").description("list, pause and resume queues"));

  program
    .command("health")
    .description("check the trace store, the cron trigger and parked runs")
    .action(async () => {
      const health = await readHealth();
      if (health.status !== "ok") process.exitCode = EXIT.failed;
      await show(health, ({ status, traceStore, lastCronTickAt, problems }) =>
        fields({
          Status: state(status),
          "Trace store": `${traceStore.driver}, ${traceStore.reachable ? "reachable" : "unreachable"}`,
          "Last cron": when(lastCronTickAt) ?? "never",
          Problems: problems.join("\n"),
        }),
      );
    });
}

function addErrors(errors: Command): void {
  errors
    .command("list", { isDefault: true })
    .description("the open ones")
    .option("--status <status>", "resolved or ignored, instead", word<ErrorGroup["status"]>)
    .option("--task <id>")
    .option("--agent <id>")
    .addOption(limitOption())
    .action(({ limit, ...filter }) =>
      list(
        `${filter.status ?? "open"} errors`,
        take(limit, (page) => stint().errors.list({ ...filter, ...page })),
        (group) => ({
          ID: group.fingerprint,
          IN: group.task ?? group.agent,
          COUNT: group.count,
          LAST: when(group.lastSeenAt),
          ERROR: `${group.name}: ${group.message ?? ""}`,
        }),
      ),
    );

  for (const [verb, status, description] of [
    ["resolve", "resolved", "close it until it happens again"],
    ["ignore", "ignored", "close it for good"],
    ["reopen", "open", "undo either"],
  ] as const) {
    errors
      .command(`${verb} <id>`)
      .description(description)
      .action((id) => show(stint().errors.update(id, { status }), () => stdout.line(`${id} is `, state(status), ".")));
  }
}

function addQueues(queues: Command): void {
  const stateOf = ({ paused, pausedBy }: Queue) =>
    state(paused ? "paused" : pausedBy.length > 0 ? `paused by ${pausedBy.join(", ")}` : "active");
  queues
    .command("list", { isDefault: true })
    .description("each with its runs and its limit")
    .action(() =>
      list("queues", stint().queues.list(), (queue) => ({
        ID: queue.name,
        STATE: stateOf(queue),
        RUNNING: queue.running,
        QUEUED: queue.queued,
        LIMIT: queue.concurrency.total,
      })),
    );

  for (const verb of ["pause", "resume"] as const) {
    queues
      .command(`${verb} <id>`)
      .description(verb === "pause" ? "start none of its runs" : "start its runs again")
      .action((id) => show(stint().queues[verb](id), (queue) => stdout.line(`${id} is `, stateOf(queue), ".")));
  }
}
