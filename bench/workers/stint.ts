import { chat, createApp, runs, step, task } from "stint";
import { model } from "./model.ts";
import { countSteps, runRoutes } from "./steps.ts";

export * from "stint/objects";

const run = ({ messages, streamText }) => streamText({ model: model(), messages });
const agents = [
  chat.agent({ id: "bench", run }),
  chat.agent({ id: "compacting", compaction: { model, maxMessages: 40 }, run }),
];
const tasks = ["object", "consumer"].map((runOn) => task({ id: runOn, runOn, run: (job) => countSteps(job, step) }));
// One subject opens every chat. The limit is raised, not lifted, so that checking it is measured.
const app = createApp({ agents, tasks, rateLimits: { chatsPerMinute: 1e6, runsPerMinute: 1e6 } });

const routes = runRoutes({
  start: (job) => tasks.find(({ id }) => id === job.runOn).trigger(job),
  read: (id) => runs.retrieve(id),
});

export default { ...app, fetch: (request, env, ctx) => routes(request) ?? app.fetch(request, env, ctx) };
