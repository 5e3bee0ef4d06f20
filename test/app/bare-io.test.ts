import { readFileSync, writeFileSync } from "node:fs";
import { convertV4MiniflareOptions, Miniflare } from "miniflare";
import { expect, onTestFinished, test } from "vitest";
import { SECRET } from "../harness/app.ts";
import { bundle } from "../harness/bundle.ts";
import { CLASSES } from "../harness/runtime.ts";

const WORKER = `
import { env } from "cloudflare:workers";
import { createApp, step, task, wait } from "stint";
export * from "stint/objects";

async function touchEverything() {
  await fetch("https://shop.example.com/s3cret");
  await env.CACHE.put("a", "b");
  await env.FILES.put("a", "b");
  await env.JOBS.send("a");
  await env.MAILER.fetch("https://mailer/");
  return env.DB.prepare("SELECT ? AS n").bind(7).first("n");
}
async function run() {
  const results = [await step("inside", touchEverything), await touchEverything()];
  await wait.for("10ms");
  return results;
}
export default createApp({ tasks: [task({ id: "careless", run })] });`;

test("on workerd, a fetch and each kind of binding still work outside a step, and the trace says where", async () => {
  writeFileSync(".cache/test/bare-io.ts", WORKER);
  const contents = readFileSync(await bundle(".cache/test/bare-io.ts", ".cache/test/bare-io.js"), "utf8");
  const workerd = new Miniflare(
    convertV4MiniflareOptions({
      cf: false,
      modules: [{ type: "ESModule", path: "worker.js", contents }],
      compatibilityDate: "2026-12-01",
      compatibilityFlags: ["nodejs_compat"],
      bindings: { STINT_SECRET_KEY: SECRET },
      durableObjects: Object.fromEntries(CLASSES.map((className) => [className, { className, useSQLite: true }])),
      kvNamespaces: ["CACHE"],
      r2Buckets: ["FILES"],
      d1Databases: ["DB"],
      queueProducers: { STINT_QUEUE: "stint", JOBS: "jobs" },
      serviceBindings: { MAILER: () => new Response() },
      outboundService: () => new Response(),
    }),
  );
  onTestFinished(() => workerd.dispose());
  const headers = { authorization: `Bearer ${SECRET}`, "content-type": "application/json" };
  const call = async (path, init) =>
    (await workerd.dispatchFetch(`http://app/v1/${path}`, { headers, ...init })).json();

  const { id } = await call("tasks/careless/trigger", { method: "POST", body: "{}" });
  await expect.poll(() => call(`runs/${id}`)).toMatchObject({ output: [7, 7] });
  const warnings = async () => (await call(`runs/${id}/trace`)).data.filter(({ kind }) => kind === "log");
  await expect
    .poll(async () =>
      (await warnings()).map(({ name }) => name.split(" was called outside a step, at touchEverything")[0]),
    )
    .toEqual([
      "fetch() to shop.example.com",
      "env.CACHE.put()",
      "env.FILES.put()",
      "env.JOBS.send()",
      "env.MAILER.fetch()",
      "A D1 statement's first()",
    ]);
});
