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
const app = createApp({ agents, tasks });

const routes = runRoutes({
  start: (job) => tasks.find(({ id }) => id === job.runOn).trigger(job),
  read: (id) => runs.retrieve(id),
});

export default { ...app, fetch: (request, env, ctx) => routes(request) ?? app.fetch(request, env, ctx) };
