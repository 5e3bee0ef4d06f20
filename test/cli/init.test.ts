// What `stint init` does to files. test/install installs and runs the project that it makes.
import { globSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { parseConfig } from "../../src/cli/project.ts";
import { edit } from "../../src/cli/setup/editing.ts";
import { CLASSES, gapsIn } from "../../src/cli/setup/requirements.ts";
import { OBJECT_CLASSES } from "../../src/platform/calls.ts";
import { folders, start } from "./command.ts";

const folder = folders();
const GIT_URL = "git+https://git.example.com/stint.git";
const init = (cwd, ...args) => start(["init", "--no-install", ...args], { cwd }).ended;
const contents = (cwd) =>
  Object.fromEntries(
    globSync("**/{*,.*}", { cwd })
      .filter((file) => statSync(join(cwd, file)).isFile())
      .map((file) => [file, readFileSync(join(cwd, file), "utf8")]),
  );
const gapsOf = (path, text, env) => gapsIn(parseConfig(path, text), env).flatMap(([, gaps]) => gaps);

const TOP = 'name = "shop" # do not rename\nmain = "src/index.ts"\ncompatibility_date = "2026-11-01"\n';
const TOML = `# Our shop.\n${TOP}
# Nightly
[triggers]
crons = ["0 3 * * *"] # stock

[[queues.consumers]]
queue = "mail"

[[migrations]]
tag = "stint" # taken
new_sqlite_classes = ["Cart", "StintChat"]

# For QA
[env.staging]
name = "shop-qa"
`;
const JSONC = `// Our shop.
{
\t"name": "shop", // do not rename
\t"main": "src/index.ts",
\t"compatibility_date": "2026-11-01",
\t"secrets": { "required": ["MAIL_KEY"] },
\t"exports": {
\t\t"Cart": { "type": "durable-object", "storage": "sqlite" } // ours, really
\t},
\t"vars": { "GREETING": "héllo" }, // for the café
\t// "ai": { "binding": "AI" }
}
`;

test("the requirements are those of the app, and of its documented configuration", () => {
  expect(CLASSES).toEqual(OBJECT_CLASSES);
  expect(gapsOf("wrangler.toml", readFileSync("wrangler.toml", "utf8"))).toEqual([]);
});

test.for([
  ["wrangler.toml", TOML],
  ["wrangler.toml", TOML, "staging"],
  ["wrangler.toml", `\uFEFF${TOML.trim().replaceAll("\n", "\r\n")}`],
  ["wrangler.toml", `${TOP}queues = { producers = [{ binding = "A", queue = "a" }] } # inline\ntriggers.crons = []\n`],
  [
    "wrangler.toml",
    `${TOP}[exports]\nCart = { type = "durable-object", storage = "sqlite" } # ours\n\n# Bare\n[queues]\n`,
  ],
  ["wrangler.jsonc", JSONC],
  ["wrangler.jsonc", `\uFEFF${JSONC.replaceAll("\n", "\r\n")}`],
  ["wrangler.json", '{"name":"shop","main":"a.ts","migrations":[{"tag":"v1"}],"queues":{},"env":{"qa":{}}}', "qa"],
])("%#: %s gains what is missing, and each comment stays with its line", ([path, text, env]) => {
  const edited = edit(
    path,
    text,
    gapsOf(path, text, env).flatMap(({ edits }) => edits),
  );
  expect(gapsOf(path, edited, env)).toEqual([]);
  for (const [comment] of text.matchAll(/^# .*\r?\n.*|(?<= )(#|\/\/) .*/gm)) expect(edited).toContain(comment);
  for (const [line, key] of text.matchAll(/^\s*(\S+) .* (?:#|\/\/) .*/gm)) {
    expect(edited.split("\n").find((one) => one.includes(line.match(/(#|\/\/) .*/)[0]))).toContain(key);
  }
  expect(edited.startsWith("\uFEFF")).toBe(text.startsWith("\uFEFF"));
  expect(/(?<!\r)\n/.test(edited)).toBe(/(?<!\r)\n/.test(text));
});

describe.concurrent("the command", () => {
  test("in a Worker, it keeps what is there, says what is left, and changes nothing the second time", async () => {
    const code = "export default { scheduled() {} };";
    const cwd = folder({
      "wrangler.toml": TOML.replace("2026-11-01", "2025-06-01"),
      "package.json": '{\n  "dependencies": {\n    "ai": "7.2.0"\n  }\n}\n',
      "src/index.ts": code,
      ".env": "MAIL_KEY=1",
      "AGENTS.md": "# Ours\n",
    });
    const { stdout } = await init(cwd, "--from", GIT_URL, "--guide");
    for (const step of ["2026-10-01 or later", "stint/objects", "controller.cron", "batch.queue", "--env staging"]) {
      expect(stdout).toContain(step);
    }
    const files = contents(cwd);
    expect(files).toMatchObject({
      ".env": expect.stringMatching(/^MAIL_KEY=1\nSTINT_SECRET_KEY=[\da-f]{64}\n$/),
      ".gitignore": ".env\n",
      "AGENTS.md": expect.stringMatching(/^# Ours\n\n## Stint\n.*replayed/s),
      "src/index.ts": code,
    });
    expect(files[".dev.vars"]).toBeUndefined(); // it would hide .env
    expect(JSON.parse(files["package.json"]).dependencies).toEqual({ ai: "7.2.0", stint: GIT_URL });
    expect(parseConfig("wrangler.toml", files["wrangler.toml"])).toMatchObject({
      compatibility_date: "2025-06-01",
      compatibility_flags: ["nodejs_compat"],
      triggers: { crons: ["0 3 * * *", "* * * * *"] },
      queues: { consumers: [{ queue: "mail" }, { queue: "shop-stint" }] },
      migrations: [{ tag: "stint" }, { tag: "stint-2", new_sqlite_classes: CLASSES.slice(1) }],
    });

    expect((await init(cwd, "--guide")).stdout).toContain("Nothing to change.");
    expect(contents(cwd)).toEqual(files);
  });

  test.for([
    ["CR line ends", "A=1\rSTINT_SECRET_KEY=ours\r"],
    ["a mark and CRLF", "\uFEFFSTINT_SECRET_KEY=ours\r\nA=1"],
    ["export, spaces, quotes and a comment", "  export STINT_SECRET_KEY = 'ours' # local\n"],
    ["a colon", "STINT_SECRET_KEY: ours\n"],
    ["a stray line before it", "My keys\nSTINT_SECRET_KEY=ours\n"],
  ])("it adds no second key to a .dev.vars with %s", async ([, text]) => {
    const cwd = folder({ "wrangler.toml": TOP, ".dev.vars": text });
    expect((await init(cwd)).code).toBe(0);
    expect(contents(cwd)[".dev.vars"]).toBe(text);
  });

  test("in a pnpm workspace, it settles wrangler's install scripts, and keeps what was decided", async () => {
    const settings = "# Ours\r\npackages:\r\n  - apps/*\r\nallowBuilds:\r\n  esbuild: true # needed\r\n";
    const cwd = folder({ "pnpm-workspace.yaml": settings });
    expect((await init(cwd, "apps/agent", "--from", GIT_URL)).stdout).toContain("pnpm run dev");
    expect(contents(cwd)["pnpm-workspace.yaml"]).toBe(`${settings}  workerd: false\r\n`);
  });

  test("a new project is named for its folder, and is complete", async () => {
    const cwd = folder();
    await init(cwd, "My Shop!", "--from", GIT_URL, "--dry-run");
    expect(contents(cwd)).toEqual({});
    await init(cwd, "My Shop!", "--from", GIT_URL);
    expect(JSON.parse(contents(cwd)["My Shop!/wrangler.jsonc"]).name).toBe("my-shop");
    expect(JSON.parse((await init(cwd, "My Shop!", "--json")).stdout)).toMatchObject({ changes: [], todo: [] });
  });

  test.for([
    ["where this copy of Stint came from", {}],
    ["has notes.txt in it", { "notes.txt": "" }],
    ["both wrangler.jsonc and wrangler.toml", { "wrangler.toml": TOML, "wrangler.jsonc": JSONC }],
    ["Fix line 4", { "wrangler.toml": `${TOP}name = "again"` }],
    ["wrong type", { "wrangler.toml": `${TOP}triggers = { crons = "* * * * *" }` }],
    ["not UTF-8", { "wrangler.toml": `${TOP}# caf\uFFFD` }],
    [".dev.vars is not UTF-8", { "wrangler.toml": TOP, ".dev.vars": [..."STINT_SECRET_KEY=ours"].join("\0") }],
    ["for Pages", { "wrangler.toml": 'pages_build_output_dir = "dist"' }],
    ["with SQLite: StintChat", { "wrangler.toml": TOML.replace("new_sqlite", "new") }],
    ["shop-stint is in use", { "wrangler.toml": TOML.replace('"mail"', '"shop-stint"') }],
  ])("it refuses, and changes nothing: %s", async ([cause, files]) => {
    const cwd = folder(files);
    const { code, stderr } = await init(cwd);
    expect([code > 0, stderr]).toEqual([true, expect.stringContaining(cause)]);
    expect(contents(cwd)).toEqual(files);
  });
});
