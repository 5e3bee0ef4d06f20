// The Worker that the tests run: an ordinary Stint app, beside routes of its own that let a test look inside.
import { env, exports } from "cloudflare:workers";
import * as stint from "stint";
import * as objects from "stint/objects";
import { toJson } from "../../src/engine/json.ts";
import { clock } from "../../src/platform/clock.ts";
import { seeded } from "../harness/seeded.ts";
import { agents } from "./agents.ts";
import { app, deploy } from "./deployed.ts";
import { around } from "./meter.ts";
import { aborts } from "./outside.ts";
import { deepest, expireTimers, probe, probed } from "./probes.ts";
import { product } from "./product-agents.ts";
import { providerAgents } from "./provider-agents.ts";
import { callObjectsAt, serveObjects } from "./remote-objects.ts";
import { replies } from "./reply-agents.ts";
import { appHooks, passes, scripts } from "./scripts.ts";
import { tasks as others, unlisted } from "./tasks.ts";

export const StintChat = probed(objects.StintChat);
export const StintRun = probed(objects.StintRun);
export const StintScheduler = probed(objects.StintScheduler);
export const StintTraces = probed(objects.StintTraces);
export const StintGate = probed(objects.StintGate);
export const StintSettings = probed(objects.StintSettings);

clock.skew = env.SKEW ?? 0;
const runningNow = clock.now;
const tasks = [...scripts, ...others, ...product.tasks, ...replies.tasks];
deploy({
  ...appHooks,
  agents: [...agents, ...product.agents, ...replies.agents, ...(env.PROVIDERS ? providerAgents : [])],
  subagents: product.subagents,
  tasks,
  prompts: [stint.prompts.define({ id: "greeting", content: "Hi {{name}}" })],
  basePath: env.BASE_PATH,
  runOn: env.RUN_ON,
  // One subject opens most of the tests' chats.
  rateLimits: env.RATE_LIMITS ?? { chatsPerMinute: 1e6, runsPerMinute: 1e6 },
});
const queue = { mode: env.QUEUE_MODE ?? "deliver", seen: [] };

around(env.STINT_QUEUE ?? { send() {} }, "send", (send) =>
  queue.sendsLeft !== undefined && queue.sendsLeft-- <= 0 ? Promise.reject(new Error("Too Many Requests")) : send(),
);

const random = seeded(1);
const heldBack = [];

/** Drops some messages, doubles some, and holds some back to come late and out of order. */
function mishandle(messages) {
  const late = heldBack.splice(0).reverse();
  const now = messages.flatMap(({ body }) => {
    const message = { body, ack() {} };
    const fate = random();
    if (fate < 0.3) heldBack.push(message);
    return fate < 0.15 || fate > 0.85 ? [] : fate < 0.6 ? [message, message] : [message];
  });
  return [...now, ...late];
}

const routes = {
  "/test/probe": (body) => probe(exports, body),
  "/test/skew": ({ skew }) => Object.assign(clock, { skew }).skew,
  "/test/queue": (change) => Object.assign(queue, change),
  "/test/expire": ({ ms }) => expireTimers(ms),
  "/test/freeze"({ frozen, plus = 0 }) {
    const time = clock.now() + plus;
    clock.now = frozen ? () => time : runningNow;
  },
  "/test/passes": ({ runId }) => passes.get(runId),
  "/test/depth": () => deepest(),
  "/test/aborts": () => aborts,
  "/test/deliver"({ bodies }) {
    if (env.OBJECTS_URL) callObjectsAt(env.OBJECTS_URL);
    return app.queue({ messages: bodies.map((body) => ({ body, ack() {} })) });
  },
  /** Calls Stint in process, as a team's own handler would. */
  async "/test/call"({ path, args }) {
    const [owner, method] = path.split(".");
    const target = { ...stint }[owner] ?? [...tasks, unlisted, ...product.agents].find(({ id }) => id === owner);
    return target[method](...args).catch(({ code, message }) => ({ code, message }));
  },
};

export default {
  async fetch(request, env, ctx) {
    if (request.url.includes("/test/objects")) return serveObjects(request);
    const route = routes[new URL(request.url).pathname];
    return route ? Response.json(toJson(await route(await request.json()))) : app.fetch(request, env, ctx);
  },
  async queue(batch) {
    queue.seen.push(...batch.messages.map(({ body }) => body.runId));
    if (queue.mode === "double") await Promise.all([app.queue(batch), app.queue(batch)]);
    if (queue.mode === "unreliable") await app.queue({ messages: mishandle(batch.messages) });
    if (queue.mode === "deliver") await app.queue(batch);
  },
  scheduled: (controller) => app.scheduled(controller),
};
