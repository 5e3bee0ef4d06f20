import { execFile } from "node:child_process";
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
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
