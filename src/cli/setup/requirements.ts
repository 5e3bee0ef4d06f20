// What Stint needs of a Worker's configuration, said once: `doctor` reports what is unmet, and `init` makes the edits.
import { type Config, settingsOf } from "../project.ts";

export const CLASSES = ["StintChat", "StintRun", "StintGate", "StintScheduler", "StintSettings", "StintTraces"];
/** The date that Stint is tested with, and that a new project gets. */
export const COMPATIBILITY_DATE = "2026-12-01";
/** From here on, every behaviour that Stint relies on is the default. */
const EARLIEST_DATE = "2026-10-01";
const NODE_BY_DEFAULT = "2026-08-04";
const OPT_OUTS = ["no_nodejs_compat", "no_nodejs_compat_v2", "disable_ctx_exports"];

export interface Edit {
  /** A number at the end is the length of a list, and appends to it. */
  path: (string | number)[];
  value: unknown;
}

export interface Gap {
  problem: string;
  /** What a person would do about it. */
  fix: string;
  /** Absent if only a person can decide. */
  edits?: Edit[];
  /** Stint works without it, though less well. */
  optional?: true;
  /** Until a person settles it, no edit is safe. */
  conflict?: true;
}

interface Scope {
  settings: Config;
  /** What the queue is called, unless there is one already. */
  queue: string;
  /** An edit to a setting, wherever this environment gets it from. */
  set(path: [keyof Config, ...string[]], value: unknown): Edit;
  append(path: [keyof Config, ...string[]], list: unknown[] | undefined, item: unknown): Edit;
}

const REQUIREMENTS = { compatibility, objects, queue, cron, version, secrets };

/** By what is required. Nothing is missing where a list is empty. */
export function gapsIn(config: Config, env?: string): [requirement: string, gaps: Gap[]][] {
  const settings = settingsOf(config, env);
  const set: Scope["set"] = (path, value) => {
    const inherited = settings[path[0]] !== undefined && !Object.hasOwn(config.env?.[env ?? ""] ?? {}, path[0]);
    return { path: env && !inherited ? ["env", env, ...path] : path, value };
  };
  const append: Scope["append"] = (path, list, item) =>
    list ? { path: [...set(path, item).path, list.length], value: item } : set(path, [item]);
  // A queue has one consumer, so each Worker on an account needs its own.
  const worker = (env && config.env?.[env]?.name) || [config.name, env].filter(Boolean).join("-");
  const queue = `${worker.replace(/[^a-z\d-]/gi, "-").slice(0, 57)}-stint`.replace(/^-+/, "");
  return Object.entries(REQUIREMENTS).map(([name, check]) => [name, check({ settings, queue, set, append })]);
}

function compatibility({ settings, set, append }: Scope): Gap[] {
  const { compatibility_date: date, compatibility_flags: flags = [] } = settings;
  const fix = `Set compatibility_date to "${COMPATIBILITY_DATE}".`;
  if (date === undefined) {
    return [
      { problem: "There is no compatibility date.", fix, edits: [set(["compatibility_date"], COMPATIBILITY_DATE)] },
    ];
  }
  if (!/^\d{4}-\d\d-\d\d$/.test(String(date))) {
    return [{ problem: "The compatibility date is not written as YYYY-MM-DD, in quotes.", fix }];
  }
  const gaps: Gap[] = flags
    .filter((flag) => OPT_OUTS.includes(flag))
    .map((flag) => ({ problem: `The flag ${flag} turns off something that Stint needs.`, fix: "Remove it." }));
  if (date < NODE_BY_DEFAULT && gaps.length === 0 && !flags.some((flag) => /^nodejs_compat(_v2)?$/.test(flag))) {
    const edits = [append(["compatibility_flags"], settings.compatibility_flags, "nodejs_compat")];
    gaps.push({ problem: "Node's modules are not enabled.", fix: "Add nodejs_compat to compatibility_flags.", edits });
  }
  if (date >= EARLIEST_DATE) return gaps;
  return gaps.concat({
    problem: `The compatibility date is ${date}, and Stint needs ${EARLIEST_DATE} or later.`,
    fix: `${fix} That can change how your own code behaves, so test it.`,
  });
}

function objects({ settings: { exports = {}, migrations = [] }, set, append }: Scope): Gap[] {
  const wrong = (problem: string, fix: string): Gap[] => [{ problem, fix, conflict: true }];
  const byMigrations = migrations.length > 0;
  if (byMigrations && Object.values(exports).some(({ type }) => type === "durable-object")) {
    return wrong("Both exports and migrations declare Durable Objects.", "Keep one of the two, as wrangler requires.");
  }
  const storage = new Map<string, string>();
  for (const [name, { type, state = "created", ...entry }] of Object.entries(exports)) {
    storage.set(name, type === "durable-object" && state === "created" ? String(entry.storage) : "other");
  }
  for (const { new_classes = [], new_sqlite_classes = [], deleted_classes = [] } of migrations) {
    for (const name of new_classes) storage.set(name, "other");
    for (const name of new_sqlite_classes) storage.set(name, "sqlite");
    for (const name of deleted_classes) storage.delete(name);
  }
  const unfit = CLASSES.filter((name) => storage.has(name) && storage.get(name) !== "sqlite").join(", ");
  const declaration = { type: "durable-object", storage: "sqlite" };
  const how = byMigrations
    ? "under new_sqlite_classes in a new migration"
    : 'under exports, each with type "durable-object" and storage "sqlite"';
  if (unfit) return wrong(`Not declared as a Durable Object with SQLite: ${unfit}.`, `Declare it ${how}.`);

  const missing = CLASSES.filter((name) => !storage.has(name));
  if (missing.length === 0) return [];
  let tag = "stint";
  for (let next = 2; migrations.some((migration) => migration.tag === tag); next++) tag = `stint-${next}`;
  const edits = byMigrations
    ? [append(["migrations"], migrations, { tag, new_sqlite_classes: missing })]
    : missing.map((name) => set(["exports", name], declaration));
  return [{ problem: `Durable Object classes are missing: ${missing.join(", ")}.`, fix: `List them ${how}.`, edits }];
}

function queue({ settings, append, ...scope }: Scope): Gap[] {
  const { producers, consumers } = settings.queues ?? {};
  const producer = producers?.find(({ binding }) => binding === "STINT_QUEUE");
  const queue = producer?.queue ?? scope.queue;
  const consumer = consumers?.find((consumer) => consumer.queue === queue);
  const batch = { max_batch_size: 6, max_batch_timeout: 0 };
  const gaps: Gap[] = [];
  if (!producer) {
    const problem = "There is no STINT_QUEUE binding.";
    if (consumer || producers?.some((other) => other.queue === queue)) {
      return [
        {
          problem,
          fix: `The queue ${queue} is in use already, so bind one of your choice as STINT_QUEUE.`,
          conflict: true,
        },
      ];
    }
    const edits = [append(["queues", "producers"], producers, { binding: "STINT_QUEUE", queue })];
    gaps.push({ problem, fix: `Add a producer to queues, with binding "STINT_QUEUE" and queue "${queue}".`, edits });
  }
  if (!consumer) {
    gaps.push({
      problem: `Nothing consumes the queue ${queue}.`,
      fix: `Add a consumer to queues, with queue "${queue}", max_batch_size 6 and max_batch_timeout 0.`,
      edits: [append(["queues", "consumers"], consumers, { queue, ...batch })],
    });
  } else if (consumer.max_batch_timeout !== 0 || (consumer.max_batch_size ?? Infinity) > batch.max_batch_size) {
    const fix = "Set its max_batch_size to 6 and its max_batch_timeout to 0.";
    gaps.push({ problem: `The consumer of ${queue} holds steps back to fill its batches.`, fix, optional: true });
  }
  return gaps;
}

function cron({ settings, append }: Scope): Gap[] {
  const crons = settings.triggers?.crons;
  if (crons?.some((pattern) => /^\*(\/1)?(\s+\*){4}$/.test(pattern.trim()))) return [];
  const edits = [append(["triggers", "crons"], crons, "* * * * *")];
  return [{ problem: "No cron trigger fires every minute.", fix: 'Add "* * * * *" to triggers.crons.', edits }];
}

function version({ settings: { version_metadata: metadata }, set }: Scope): Gap[] {
  if (metadata?.binding === "STINT_VERSION") return [];
  return [
    {
      problem: "Runs will not record the deployment that ran them.",
      fix: 'Set the binding of version_metadata to "STINT_VERSION".',
      optional: true,
      // A Worker has only one, and its code may use the name that it has.
      edits: metadata ? undefined : [set(["version_metadata"], { binding: "STINT_VERSION" })],
    },
  ];
}

function secrets({ settings: { secrets, vars }, append }: Scope): Gap[] {
  if (vars?.STINT_SECRET_KEY !== undefined) {
    const fix = "Move it to .dev.vars, and for a deployment run `npx wrangler secret put STINT_SECRET_KEY`.";
    return [
      { problem: "STINT_SECRET_KEY is under vars, where anyone with the code can read it.", fix, optional: true },
    ];
  }
  if (!secrets || secrets.required?.includes("STINT_SECRET_KEY")) return [];
  return [
    {
      problem: "Wrangler loads only the secrets that are listed, and STINT_SECRET_KEY is not.",
      fix: "Add it to secrets.required.",
      edits: [append(["secrets", "required"], secrets.required, "STINT_SECRET_KEY")],
    },
  ];
}
