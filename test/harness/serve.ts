// The child process behind `Runtime`: one Miniflare, and so one workerd.
import { readFileSync } from "node:fs";
import { convertV4MiniflareOptions, Miniflare } from "miniflare";

const { script, port, state, bindings, classes, queue, workflows, inspectorPort, sealed } = JSON.parse(process.argv[2]);
const options = convertV4MiniflareOptions({
  name: "app",
  host: "127.0.0.1",
  port,
  cf: false,
  inspectorPort,
  modules: [{ type: "ESModule", path: "worker.js", contents: readFileSync(script, "utf8") }],
  compatibilityDate: "2026-12-01",
  compatibilityFlags: ["nodejs_compat"],
  bindings,
  durableObjects: Object.fromEntries(classes.map((className) => [className, { className, useSQLite: true }])),
  queueProducers: queue ? { STINT_QUEUE: "stint" } : {},
  queueConsumers: queue ? { stint: { maxBatchSize: 6, maxBatchTimeout: 0 } } : {},
  workflows,
  unsafeTriggerHandlers: true,
  // Every request that the Worker makes is answered here, and goes nowhere.
  outboundService: sealed ? () => new Response("This runtime is sealed.", { status: 403 }) : undefined,
});
const miniflare = new Miniflare({ ...options, resourcePersistencePath: state, enableDevRegistry: false });
await miniflare.ready;

process.on("message", async ({ className, name }) => {
  const evicting = miniflare.unsafeEvictDurableObject("app", className, { name, webSockets: "hibernate" });
  process.send(await evicting.then(() => "evicted", String));
});
process.on("disconnect", () => process.kill(0, "SIGKILL")); // this process group, if the tests have gone
process.send("ready");
