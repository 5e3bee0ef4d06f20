// Stint in a Worker that already has other versions of its dependencies at the top of node_modules, mounted as the docs say.
import { readFileSync, symlinkSync } from "node:fs";
import { join, resolve } from "node:path";
import { expect, inject, test } from "vitest";
import { folders } from "../cli/command.ts";
import { eventually } from "../harness/eventually.ts";
import { codeIn, run, writerIn } from "./shell.ts";
import { expectStarterWorks, whileServing } from "./starter.ts";

const folder = folders();
const [MOUNTED, WITH_OWN_EVENTS] = codeIn("docs/getting-started/existing-worker.md", "ts");
const { dependencies } = JSON.parse(readFileSync("package.json", "utf8"));

const WORKER = {
  "package.json": '{ "type": "module" }',
  "tsconfig.json": JSON.stringify({
    compilerOptions: {
      module: "preserve",
      lib: ["es2024"],
      declaration: true,
      allowImportingTsExtensions: true,
      skipLibCheck: true,
      noEmit: true,
    },
  }),
  "wrangler.jsonc": JSON.stringify({
    name: "shop",
    main: "src/index.ts",
    compatibility_date: "2026-12-01",
    d1_databases: [{ binding: "DB", database_name: "shop", database_id: "shop" }],
    queues: { consumers: [{ queue: "emails" }] },
    triggers: { crons: ["0 3 * * *"] },
  }),
  "src/index.ts": "export default {};",
  "src/model.ts": readFileSync("starter/src/model.ts"),
  "src/tasks.ts": readFileSync("starter/src/tasks.ts"),
  "src/agent.ts": `import { env } from "cloudflare:workers";
    import { drizzle } from "drizzle-orm/d1";
    import { drizzleStorage } from "stint/drizzle";
    ${readFileSync("starter/src/agent.ts", "utf8").replace("run:", "storage: drizzleStorage(() => drizzle(env.DB)), run:")}`,
};

/** What the docs leave to the reader, before and after their code. */
const BEFORE = `import { OpenAPIHono, z } from "@hono/zod-openapi";
  import { assistant } from "./agent.ts";
  import { remind } from "./tasks.ts";
  const [agents, tasks] = [[assistant], [remind]];
  const sendEmails = async (batch: MessageBatch, env: Env) => {};
  const restock = async (env: Env) => console.log("Restocked");\n`;
const AFTER = `
  site.get("/saved", async (c) => c.json(await c.env.DB.prepare("SELECT role FROM stint_transcript_messages ORDER BY position").raw()));
  site.get("/openapi.json", (c) => {
    const own = new OpenAPIHono();
    const content = { "application/json": { schema: z.object({ sku: z.string() }).openapi("Product") } };
    own.openAPIRegistry.registerPath({ method: "get", path: "/product", responses: { 200: { description: "One", content } } });
    return c.json(own.getOpenAPIDocument({ openapi: "3.0.0", info: { title: "Shop", version: "1" } }));
  });`;

test.concurrent.for([
  ["Hono 4 and an older zod 4", "hono@4 zod@4.1.12 @hono/zod-openapi@1.6 drizzle-orm@0.44 jose@5", 2, MOUNTED],
  ["an old Hono and zod 3", "hono@4.6 zod@3 @hono/zod-openapi@0.18 drizzle-orm@0.36 croner@8", 2, MOUNTED],
  [
    "the same Hono and zod, and a newer drizzle",
    `hono@${dependencies.hono} zod@${dependencies.zod} @hono/zod-openapi@1.1 drizzle-orm@1.0.0-rc.6`,
    1,
    MOUNTED.replace(/^export default.*/ms, WITH_OWN_EVENTS),
  ],
])("beside %s, it compiles and works, and leaves the project's own alone", async ([, packages, zods, mounting]) => {
  const project = folder(WORKER);
  await run(project, `npm install --save-exact ${packages} && npm install ${inject("tarball")} && npx --no stint init`);
  symlinkSync(resolve("node_modules/wrangler"), join(project, "node_modules/wrangler"));
  writerIn(project)("src/index.ts", BEFORE + mounting + AFTER);
  const [wrangler, tsc] = ["wrangler", "tsc"].map((name) => resolve("node_modules/.bin", name));
  await run(project, `${wrangler} types && ${tsc}`);

  await whileServing(project, async ({ url }) => {
    await expectStarterWorks(project);
    const key = readFileSync(join(project, ".dev.vars"), "utf8").match(/=(\w+)/)[1];
    const get = async (path) => (await fetch(url + path, { headers: { authorization: `Bearer ${key}` } })).json();
    await eventually(async () => expect(await get("/saved")).toEqual([["user"], ["assistant"]]));
    expect((await get("/stint/v1/tasks")).data[0].payloadSchema.properties).toHaveProperty("seconds");
    expect((await get("/openapi.json")).components.schemas).toHaveProperty("Product");
    expect((await get("/stint/v1/openapi.json")).components.schemas).toHaveProperty("Run");
    await fetch(`${url}/cdn-cgi/local/scheduled?cron=*+*+*+*+*`);
    expect((await get("/stint/v1/health")).status).toBe("ok");
  });

  await run(project, `${wrangler} deploy --dry-run --outdir out --metafile`);
  const inputs = Object.keys(JSON.parse(readFileSync(join(project, "out/bundle-meta.json"), "utf8")).inputs);
  const copiesOf = (name) => new Set(inputs.flatMap((path) => path.match(`.*node_modules/${name}/`) ?? [])).size;
  expect({ ai: copiesOf("ai"), zod: copiesOf("zod") }).toEqual({ ai: 1, zod: zods });
});
