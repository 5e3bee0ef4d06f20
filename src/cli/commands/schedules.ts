import type { Command } from "commander";
import type { Schedule } from "../../client/index.ts";
import { stint } from "../connection.ts";
import { Failure } from "../failure.ts";
import { started, timeoutOption, waitOption } from "../follow.ts";
import { state, when } from "../format.ts";
import { idempotencyOption, word } from "../input.ts";
import { stdout } from "../terminal.ts";
import { fields, limitOption, list, show, take, tenantColumn } from "../views.ts";

const stateOf = ({ orphaned, active }: Schedule) => state(orphaned ? "orphaned" : active ? "active" : "paused");

export function addSchedules(program: Command): void {
  const schedules = program.command("schedules").description("list, create, change and run schedules");

  schedules
    .command("list", { isDefault: true })
    .description("those in the code, and those that were created")
    .option("--tenant <id>")
    .option("--task <id>")
    .option("--external-id <id>")
    .addOption(limitOption())
    .action(({ limit, ...filter }) =>
      list(
        "schedules",
        take(limit, (page) => stint().schedules.list({ ...filter, ...page })),
        (schedule, _, schedules) => ({
          ID: schedule.id,
          ...tenantColumn(schedule, schedules),
          TASK: schedule.task,
          CRON: schedule.cron,
          TIMEZONE: schedule.timezone,
          STATE: stateOf(schedule),
          NEXT: when(schedule.nextRun),
        }),
      ),
    );

  schedules
    .command("show <id>")
    .description("one schedule")
    .action((id) => show(stint().schedules.retrieve(id), describe));

  withSettings(schedules.command("create <task> <cron>"))
    .description('such as: create digest "0 9 * * 1-5"')
    .option("--tenant <id>", "the customer whose runs it starts")
    .option("--deduplication-key <key>", "update the schedule that has this key, if there is one")
    .addOption(idempotencyOption())
    .action((task, cron, { idempotencyKey, ...settings }) =>
      show(stint().schedules.create({ task, cron, ...settings }, { idempotencyKey }), describe),
    );

  withSettings(schedules.command("update <id>"))
    .description('change the settings that are given; "" clears one')
    .option("--cron <pattern>")
    .action((id, settings) => {
      if (Object.keys(settings).length === 0) throw new Failure("usage", "Name what to change, such as --cron.");
      return show(stint().schedules.update(id, settings), describe);
    });

  for (const verb of ["pause", "resume"] as const) {
    schedules
      .command(`${verb} <id>`)
      .description(verb === "pause" ? "start no more runs" : "start runs again")
      .action((id) => show(stint().schedules.update(id, { active: verb === "resume" }), describe));
  }

  schedules
    .command("run <id>")
    .description("start an extra run now")
    .addOption(waitOption())
    .addOption(timeoutOption())
    .addOption(idempotencyOption())
    .action(async (id, { idempotencyKey, ...options }) =>
      started(await stint().schedules.run(id, { idempotencyKey }), options),
    );

  schedules
    .command("delete <id>")
    .description("remove one that was created")
    .action((id) => show(stint().schedules.delete(id), () => stdout.line(`Deleted ${id}.`)));
}

function withSettings<Args extends unknown[]>(command: Command<Args>) {
  return command
    .option("--timezone <name>", "such as Europe/Paris")
    .option("--external-id <id>", "your own name for it")
    .option("--overlap <policy>", "allow or skip a run while the last is unfinished", word<Schedule["overlap"]>)
    .option("--jitter <duration>", "spread its runs over this long");
}

function describe(schedule: Schedule): void {
  fields({
    Schedule: schedule.id,
    Tenant: schedule.tenant,
    Task: schedule.task,
    Cron: `${schedule.cron} (${schedule.timezone})`,
    State: stateOf(schedule),
    "External id": schedule.externalId,
    "Next run": schedule.nextRun,
    "Last run": schedule.lastRun,
  });
}
