import { env, WorkflowEntrypoint } from "cloudflare:workers";
import { countSteps, runRoutes } from "./steps.ts";

export class Counting extends WorkflowEntrypoint {
  run({ payload }, step) {
    return countSteps(payload, (name, body) => step.do(name, body));
  }
}

export default {
  fetch: runRoutes({
    start: (params) => env.COUNTING.create({ params }),
    read: async (id) => (await env.COUNTING.get(id)).status(),
  }),
};
