// The built command checks a real workerd's runs against a project, which wrangler bundles.
import { mkdirSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, expect, test, vi } from "vitest";
import { SECRET, sharedApp } from "../harness/app.ts";
import { bundle } from "../harness/bundle.ts";
import { start } from "./command.ts";

vi.setConfig({ testTimeout: 180_000 });

/** In this checkout, so that it has wrangler, and "stint" is the source. */
const PROJECT = ".cache/test/replay-check";
const CONFIG = `
name = "shop"
main = "index.ts"
compatibility_date = "2026-12-01"
compatibility_flags = ["nodejs_compat"]
d1_databases = [{ binding = "DB", database_name = "shop" }]
assets = { directory = "not-built-yet" }
`;
const PAY = 'await step(env.STEP, () => effect("pay"));';
const WRITE = 'await generateText({ model, prompt: "Write." });';
const DEPLOYED = {
  same: `await step("ahead", () => 1); ${WRITE} ${PAY}`,
  renamed: PAY,
  careless: PAY,
  queries: PAY,
  removed: PAY,
  long: 'await Promise.all(Array.from({ length: 1100 }, (_, n) => step("n", () => n)));',
};

function write(bodies, after = "") {
  const tasks = Object.entries(bodies).map(
    ([id, body]) =>
      `task({ id: "${id}", async run() { ${body} await wait.forToken(await wait.createToken()); ${after} } })`,
  );
  const code = `
    import { env } from "cloudflare:workers";
    import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
    import { createApp, generateText, step, task, wait } from "stint";
    export * from "stint/objects";
    const model = createOpenAICompatible({ name: "world", baseURL: env.WORLD })("shop");
    const effect = async (name) => (await fetch(env.WORLD + "/effect", { method: "POST", body: JSON.stringify({ scope: "shop", name }) })).ok;
    const orders = env.DB?.prepare("SELECT 1");
    console.log("Loaded");
    export default createApp({ tasks: [${tasks}] });`;
  writeFileSync(join(PROJECT, "index.ts"), code);
}

const script = ".cache/test/replay-check.js";
beforeAll(async () => {
  rmSync(PROJECT, { recursive: true, force: true });
  mkdirSync(PROJECT, { recursive: true });
  write(DEPLOYED);
  await bundle(join(PROJECT, "index.ts"), script);
});
const app = sharedApp({ script, bindings: { STEP: "pay" } });
const ids = {};
beforeAll(async () => {
  writeFileSync(join(PROJECT, "wrangler.toml"), `${CONFIG}vars = { STEP = "pay" }`);
  writeFileSync(join(PROJECT, ".dev.vars"), `WORLD=${app.world.url}`);
  app.world.script("shop", ["Written."]);
  for (const task of [...Object.keys(DEPLOYED), "renamed"])
    ids[task] = [(await app.trigger(task)).id, ...(ids[task] ?? [])];
  await app.post(`${(await app.trigger("removed")).path}/cancel`);
  const waiting = async () => (await app.get("/v1/runs?status=WAITING")).data;
  await vi.waitFor(async () => expect(await waiting()).toHaveLength(7), 60_000);
});

const check = (args = [], key = SECRET) =>
  start(["replay-check", "--url", app.url, ...args], {
    cwd: PROJECT,
    env: { STINT_API_KEY: key, HOME: process.env.HOME },
  }).ended;
const outside = () => [app.world.effects("shop").length, app.world.prompts("shop").length];

test("work added ahead of the runs is fine, and is not executed", async () => {
  const before = outside();
  write(DEPLOYED, `${PAY} ${WRITE}`);
  expect(await check()).toEqual({ code: 0, stdout: "Of 7 live runs, 7 would go on.\n", stderr: "" });
  expect(outside()).toEqual(before);
  expect(readdirSync(join(PROJECT, ".wrangler/tmp"))).toEqual([]);
});

test("it groups the runs that would be held by cause, and counts none as fine that it could not check", async () => {
  const before = outside();
  const { removed, ...kept } = DEPLOYED;
  write({
    ...kept,
    renamed: 'await step("send-payment", () => effect("pay"));',
    careless: `await effect("bare").catch(() => {}); ${PAY}`,
    queries: `await orders.first(); ${PAY}`,
  });
  const { code, stdout, stderr } = await check(["--json"]);
  expect([code, stderr]).toEqual([1, ""]);
  expect(JSON.parse(stdout)).toMatchObject({
    live: 7,
    fine: 2,
    held: [
      { task: "renamed", version: 1, recorded: 'step "pay"', asked: 'step "send-payment"', runs: ids.renamed },
      { task: "removed", message: expect.stringContaining("PENDING_VERSION"), runs: ids.removed },
    ],
    unchecked: [
      { task: "queries", message: expect.stringContaining("env.DB outside a step"), runs: ids.queries },
      { task: "careless", message: expect.stringContaining("fetch() to 127.0.0.1"), runs: ids.careless },
    ],
  });
  expect(outside()).toEqual(before);
  expect((await app.run(ids.renamed[0]).read()).status).toBe("WAITING");
});

test("a Worker that does not load, or a key that may not read journals, is an error", async () => {
  write(DEPLOYED);
  const { key } = await app.post("/v1/keys", { name: "ci", role: "viewer" });
  expect(await check([], key)).toMatchObject({ code: 1, stdout: "", stderr: expect.stringContaining("admin") });
  writeFileSync(join(PROJECT, "index.ts"), 'throw new Error("No PAYMENTS_KEY");');
  expect(await check()).toMatchObject({ code: 2, stdout: "", stderr: expect.stringContaining("No PAYMENTS_KEY") });
});
