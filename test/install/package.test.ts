// The package as a user gets it: installed by npm, outside this checkout, from the tarball and from a git URL.
import { cpSync, existsSync, readFileSync, statSync, symlinkSync } from "node:fs";
import { join, relative, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { beforeAll, expect, inject, test } from "vitest";
import { folders } from "../cli/command.ts";
import { SECRET } from "../harness/app.ts";
import { eventually } from "../harness/eventually.ts";
import { Runtime } from "../harness/runtime.ts";
import { codeIn, filesIn, run, writerIn } from "./shell.ts";
import { expectStarterWorks, whileServing } from "./starter.ts";

const folder = folders();
const repository = folder();
const tarball = inject("tarball");
const gitUrl = `git+${pathToFileURL(repository)}`;
const TSCONFIG = JSON.stringify({
  compilerOptions: {
    strict: true,
    noEmit: true,
    skipLibCheck: true,
    module: "nodenext",
    lib: ["es2024"],
    types: ["@cloudflare/workers-types"],
  },
});

let committing;
let fromTarball;
let fromGit;

async function commitWorkingTree() {
  const files = (await run(".", "git ls-files --cached --others --exclude-standard")).trim().split("\n");
  for (const file of files.filter(existsSync)) cpSync(file, join(repository, file));
  const commit = "git -c user.name=test -c user.email=test@example.com -c commit.gpgsign=false commit -qm Stint";
  await run(repository, `git init -q && git add -A && ${commit}`);
}

/** As docs/getting-started/first-app.md has it. */
async function newProject(origin) {
  const project = folder();
  await run(project, `npm init -y && npm install ${origin} && npx --no stint init`);
  return project;
}

beforeAll(() => {
  committing = commitWorkingTree();
  fromTarball = newProject(tarball);
  fromGit = committing.then(() => newProject(gitUrl));
  for (const making of [fromTarball, fromGit]) making.catch(() => {}); // each is awaited later
});

/** A folder that has the packages of the project that came from the tarball. */
async function beside() {
  const root = folder({ "package.json": '{ "type": "module" }', "tsconfig.json": TSCONFIG });
  symlinkSync(join(await fromTarball, "node_modules"), join(root, "node_modules"));
  return root;
}

test.concurrent.for([
  ["the tarball", () => fromTarball, (project) => `file:${relative(project, tarball)}`],
  ["a git URL", () => fromGit, () => gitUrl],
])("from %s, stint init makes a project that chats under wrangler dev, and would deploy", async ([, made, origin]) => {
  const project = await made();
  // A project in another folder has to be told where this copy came from.
  const other = join(folder(), "nested");
  await run(project, `node_modules/.bin/stint init ${other} --no-install`);
  for (const root of [project, other]) {
    expect(JSON.parse(readFileSync(join(root, "package.json"), "utf8")).dependencies.stint).toBe(origin(root));
  }
  expect(statSync(join(project, ".dev.vars")).mode & 0o077).toBe(0);

  await whileServing(project, () => expectStarterWorks(project));

  await run(project, "npm run deploy -- --dry-run --outdir .wrangler/out");
  const bundle = readFileSync(join(project, ".wrangler/out/index.js"), "utf8");
  expect(bundle).toContain("StintChat");
  expect(bundle.match(/^\/\/ .*(stint\/dist\/cli|commander|toml|jsonc|clack|cli-table).*/gm)).toBeNull();
});

test.concurrent("the new project type-checks, and its own tests pass", async () => {
  await run(await fromTarball, "npm run check");
  expect(await run(await fromTarball, "npm test")).toContain("Tests  2 passed");
});

test.concurrent("its exports and types pass publint and arethetypeswrong", async () => {
  expect(await run(".", `node_modules/.bin/publint run ${tarball} --strict`)).toContain("All good");
  await run(".", `node_modules/.bin/attw ${tarball} --profile esm-only`);
});

test.concurrent("the reference app would deploy", async () => {
  // In the copy, since building its page here would reload the servers of other tests.
  await committing;
  symlinkSync(resolve("node_modules"), join(repository, "node_modules"));
  expect(await run(repository, "node_modules/.bin/wrangler deploy --dry-run")).toContain("STINT_QUEUE");
});

test.concurrent("the README's example type-checks against the tarball, and its types catch a mistake", async () => {
  const root = await beside();
  writerIn(root)("index.ts", codeIn("README.md", "ts")[0]);
  writerIn(root)(
    "mistake.ts",
    'import { task } from "stint"; task({ id: "a", run: (n: number) => n }).trigger("one");',
  );
  const { message } = await run(root, "node_modules/.bin/tsc").catch((error) => error);
  expect(message.match(/.*error TS.*/g)).toEqual([
    expect.stringMatching(/^mistake.ts.*'string' is not assignable to parameter of type 'number'/),
  ]);
});

test.concurrent("wrangler bundles it with the documented configuration, and the bundle runs", async () => {
  const project = await beside();
  writerIn(project)("src/index.ts", codeIn("README.md", "ts")[0]);
  writerIn(project)("wrangler.toml", codeIn("docs/guides/deploying.md", "toml")[0]);
  await run(project, "node_modules/.bin/wrangler deploy --dry-run --outdir out");
  const runtime = await new Runtime({
    script: join(project, "out/index.js"),
    bindings: { STINT_SECRET_KEY: SECRET },
  }).start();
  try {
    const headers = { authorization: `Bearer ${SECRET}`, "content-type": "application/json" };
    const call = async (path, init) => (await fetch(runtime.url + path, { headers, ...init })).json();
    const { id } = await call("/v1/chats", { method: "POST", body: '{"agent":"support"}' });
    await eventually(async () => expect(await call("/v1/chats")).toMatchObject({ data: [{ id }] }));
    expect(await (await fetch(`${runtime.url}/dashboard`)).text()).toContain("<title>Stint</title>");
  } finally {
    await runtime.stop();
  }
});

test.concurrent("the examples of docs/guides/testing.md type-check, and pass under plain vitest", async () => {
  const root = await beside();
  const write = writerIn(root);
  const examples = filesIn("docs/guides/testing.md");
  for (const [path, code] of examples) write(path, code);
  write(
    "src/env.d.ts",
    "declare namespace Cloudflare { interface Env { SHOP: Record<'email' | 'refund', (...args: string[]) => void> } }",
  );
  write(
    "test/types.ts",
    `import { mockTask } from "stint/test";
    import { followUp } from "../src/shop.js";
    const app = mockTask(followUp);
    // @ts-expect-error the payload is the schema's
    const run = await app.trigger({ orderId: 1 });
    // @ts-expect-error the output is the task's
    (await run.result()).sent satisfies string;
    // @ts-expect-error and so it is for any run of it
    (await (await app.runs(followUp))[0].result()).sent satisfies string;`,
  );
  await run(root, "node_modules/.bin/tsc");

  const stdout = await run(root, "node_modules/.bin/vitest run");
  expect(stdout).toContain(`Tests  ${examples.filter(([path]) => path.endsWith(".test.ts")).length} passed`);
});
