import { globSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { getTableColumns, getTableName, isTable } from "drizzle-orm";
import { expect, test } from "vitest";
import * as alerts from "../../src/alerts/schema.ts";
import * as approvals from "../../src/approvals/schema.ts";
import * as audit from "../../src/audit/schema.ts";
import * as keys from "../../src/auth/keys/schema.ts";
import * as chat from "../../src/chat/schema.ts";
import * as transcripts from "../../src/drizzle/schema.ts";
import * as evals from "../../src/evals/schema.ts";
import * as gates from "../../src/gates/schema.ts";
import { CREATE_APPLIED, objectMigrations, pendingStatements } from "../../src/platform/migrations.ts";
import * as platform from "../../src/platform/schema.ts";
import * as watchers from "../../src/platform/watchers.ts";
import * as prompts from "../../src/prompts/schema.ts";
import * as schedules from "../../src/schedules/schema.ts";
import * as run from "../../src/tasks/schema.ts";
import * as traces from "../../src/traces/schema.ts";

const importsOf = (file) => [...readFileSync(file, "utf8").matchAll(/ from "([^"]+)";/g)].map(([, path]) => path);

test("imports point one way", () => {
  const layers = [
    "engine",
    "platform",
    "capability",
    "ai",
    "auth",
    "audit",
    "traces",
    "approvals",
    "tasks",
    "gates",
    "schedules",
    "chat",
    "alerts",
    "prompts",
    "evals",
    "app",
    "replay-check",
    "testing",
  ];
  for (const [rank, layer] of layers.entries()) {
    for (const file of globSync(`src/${layer}/**/*.ts`)) {
      const above = importsOf(file).filter((path) => layers.indexOf(path.match(/^(?:\.\.\/)+(\w+)\//)?.[1]) > rank);
      expect(above, file).toEqual([]);
    }
  }
});

test("the engine knows nothing of Cloudflare or the AI SDK", () => {
  const packages = globSync("src/engine/*.ts")
    .flatMap(importsOf)
    .filter((path) => !/^(\.\/|node:)/.test(path));
  expect(new Set(packages)).toEqual(new Set(["devalue", "zod"]));
});

test("the client and the hooks import nothing from the server, and the server nothing from them", () => {
  const outside = (folder) =>
    globSync(`src/${folder}/**/*.ts`)
      .flatMap((file) => importsOf(file).map((path) => (path.startsWith(".") ? join(dirname(file), path) : path)))
      .map((path) => path.replace(/^(src\/[^/]+).*/, "$1"));
  expect(new Set(outside("client"))).toEqual(new Set(["src/client", "ai", "eventsource-parser"]));
  expect(new Set(outside("react"))).toEqual(new Set(["src/react", "src/client", "ai", "react", "@ai-sdk/react"]));
  expect(outside("{app,chat,tasks,platform}").filter((path) => /^src\/(client|react)$/.test(path))).toEqual([]);
});

test("the command is built on the client alone, and nothing is built on the command", () => {
  const foldersFrom = (pattern) =>
    globSync(pattern).flatMap((file) =>
      [...readFileSync(file, "utf8").matchAll(/(?: from |import\()"([.#][^"]+)"/g)].map(([, path]) =>
        path.startsWith("#") ? path : join(dirname(file), path).split("/")[1],
      ),
    );
  expect(new Set(foldersFrom("src/cli/**/*.ts"))).toEqual(new Set(["cli", "client"]));
  expect(foldersFrom(["src/*.ts", "src/!(cli)/**/*.ts"])).not.toContain("cli");
});

test("the dashboard's pages reach the app only through the client", () => {
  const reached = globSync("src/dashboard/web/**/*.{ts,tsx}").flatMap((file) =>
    importsOf(file).flatMap((path) => (path.startsWith(".") ? join(dirname(file), path).split("/")[1] : [])),
  );
  expect(new Set(reached)).toEqual(new Set(["dashboard", "client"]));
});

// npm would give it the project's own version of the peer, which need not be Stint's.
test("no dependency needs a peer", () => {
  const manifestOf = (folder) => JSON.parse(readFileSync(`${folder}/package.json`, "utf8"));
  for (const name of Object.keys(manifestOf(".").dependencies)) {
    const { peerDependencies = {}, peerDependenciesMeta = {} } = manifestOf(`node_modules/${name}`);
    expect(
      Object.keys(peerDependencies).filter((peer) => !peerDependenciesMeta[peer]?.optional),
      name,
    ).toEqual([]);
  }
});

test("the example Workers use only the public API", () => {
  expect(
    globSync("workers/**/*.{ts,tsx}")
      .flatMap(importsOf)
      .filter((path) => path.includes("src/")),
  ).toEqual([]);
});

test.each([
  ["object", platform, objectMigrations],
  ["approvals", approvals, approvals.approvalMigrations],
  ["watchers", watchers, watchers.watcherMigrations],
  ["run", run, run.runMigrations],
  ["gate", gates, gates.limitMigrations],
  ["chat", chat, chat.chatMigrations],
  ["scheduler", schedules, schedules.schedulerMigrations],
  [
    "transcripts",
    transcripts,
    { "transcripts/0001_init": readFileSync("migrations/transcripts/0001_init.sql", "utf8") },
  ],
  ["alerts", alerts, alerts.alertMigrations],
  ["keys", keys, keys.keyMigrations],
  ["audit", audit, audit.auditMigrations],
  ["prompts", prompts, prompts.promptMigrations],
  ["evals", evals, evals.evalMigrations],
  ["traces", traces, traces.traceMigrations],
])("the SQL in migrations/%s makes the tables that its drizzle schema describes", (folder, schema, migrations) => {
  expect(Object.keys(migrations).map((name) => `migrations/${name}.sql`)).toEqual(
    globSync(`migrations/${folder}/*.sql`).sort(),
  );
  const db = new DatabaseSync(":memory:");
  db.exec(CREATE_APPLIED);
  for (const { sql, params } of pendingStatements(migrations, [])) db.prepare(sql).run(...params);
  expect(pendingStatements(migrations, Object.keys(migrations))).toEqual([]);

  for (const table of Object.values(schema).filter(isTable)) {
    const actual = db.prepare("SELECT * FROM pragma_table_info(?)").all(getTableName(table));
    expect(actual.map(({ name, type, notnull, pk }) => [name, type.toLowerCase(), notnull + pk > 0]).sort()).toEqual(
      Object.values(getTableColumns(table))
        .map((column) => [column.name, column.getSQLType(), column.notNull])
        .sort(),
    );
  }
});
