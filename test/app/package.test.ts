import { execFile } from "node:child_process";
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { promisify } from "node:util";
import { afterAll, beforeAll, expect, test } from "vitest";
import { SECRET } from "../harness/app.ts";
import { Runtime } from "../harness/runtime.ts";

const run = promisify(execFile);
const bin = (name) => resolve("node_modules/.bin", name);
let project;

/** A user's project, with the tarball unpacked into it. Its dependencies are found in this checkout, further up. */
beforeAll(async () => {
  project = resolve(mkdtempSync(".cache/project-"));
  await run("npm", ["pack", "--pack-destination", project]);
  const installed = join(project, "node_modules/stint");
  mkdirSync(installed, { recursive: true });
  await run(
    "tar",
    ["xzf", readdirSync(project).find((name) => name.endsWith(".tgz")), "-C", installed, "--strip-components=1"],
    { cwd: project },
  );

  const codeIn = (page, language) =>
    readFileSync(page, "utf8").match(new RegExp(`\`\`\`${language}\n([^]*?)\`\`\``))[1];
  const compilerOptions = {
    strict: true,
    noEmit: true,
    skipLibCheck: true,
    module: "nodenext",
    lib: ["es2024"],
    types: ["@cloudflare/workers-types"],
  };
  mkdirSync(join(project, "src"));
  writeFileSync(join(project, "package.json"), '{ "type": "module" }');
  writeFileSync(join(project, "tsconfig.json"), JSON.stringify({ compilerOptions }));
  writeFileSync(join(project, "src/index.ts"), codeIn("README.md", "ts"));
  writeFileSync(join(project, "wrangler.toml"), codeIn("docs/deploying.md", "toml"));
});
afterAll(() => rmSync(project, { recursive: true, force: true }));

test("the README's example type-checks against the tarball, and its types catch a mistake", async () => {
  const check = () =>
    run(bin("tsc"), ["-p", project]).then(
      () => "",
      (error) => error.stdout,
    );
  expect(await check()).toBe("");
  writeFileSync(
    join(project, "src/mistake.ts"),
    'import { task } from "stint"; task({ id: "a", run: (n: number) => n }).trigger("one");',
  );
  expect(await check()).toMatch(/'string' is not assignable to parameter of type 'number'/);
});

test("wrangler bundles it with the documented configuration, and the bundle runs", async () => {
  await run(bin("wrangler"), ["deploy", "--dry-run", "--outdir", "out"], { cwd: project });
  const runtime = await new Runtime({
    script: join(project, "out/index.js"),
    bindings: { STINT_SECRET_KEY: SECRET },
  }).start();
  try {
    const headers = { authorization: `Bearer ${SECRET}`, "content-type": "application/json" };
    const call = async (path, init) => (await fetch(runtime.url + path, { headers, ...init })).json();
    const { id } = await call("/v1/tasks/follow-up/trigger", {
      method: "POST",
      body: '{"payload":{"orderId":"1042"}}',
    });
    await expect.poll(() => call(`/v1/runs/${id}`)).toMatchObject({ status: "WAITING" });
  } finally {
    await runtime.stop();
  }
});

test("the examples of docs/testing.md type-check, and pass under plain vitest", async () => {
  const root = join(project, "tested");
  const write = (path, text) => {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), text);
  };
  const examples = [...readFileSync("docs/testing.md", "utf8").matchAll(/```ts\n\/\/ (\S+)\n(.*?)```/gs)];
  for (const [, path, code] of examples) write(path, code);
  write("tsconfig.json", '{ "extends": "../tsconfig.json", "include": ["src", "test"] }');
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
  await expect(run(bin("tsc"), ["-p", root]).catch((error) => error)).resolves.toMatchObject({ stdout: "" });

  const { stdout } = await run(bin("vitest"), ["run"], { cwd: root, env: { PATH: process.env.PATH, NO_COLOR: "1" } });
  expect(stdout).toContain(`Tests  ${examples.filter(([, path]) => path.endsWith(".test.ts")).length} passed`);
});
