// The app under load: an ordinary Stint app, with two routes of its own for what Cloudflare would do to its objects.
import { exports } from "cloudflare:workers";
import { createApp } from "stint";
import { budgets } from "stint/budgets";
import * as objects from "stint/objects";
import { support } from "./agent.ts";
import { tasks } from "./tasks.ts";

const resettable = (Base) =>
  class extends Base {
    reset() {
      this.ctx.abort("a planned reset");
    }
  };

export const StintChat = resettable(objects.StintChat);
export const StintRun = resettable(objects.StintRun);
export const StintGate = resettable(objects.StintGate);
export const StintScheduler = resettable(objects.StintScheduler);
export const { StintSettings, StintTraces } = objects;

const CLASSES = { chat: "StintChat", run: "StintRun", gate: "StintGate", scheduler: "StintScheduler" };
const app = createApp({
  agents: [support],
  tasks,
  prices: { priced: { input: 0, output: 1000 } },
  plugins: [budgets()],
});

function objectAt(address) {
  const [kind, name] = address.split(":");
  return exports[CLASSES[kind]].getByName(name);
}

const routes = {
  "/object": ({ address, method, args = [] }) => objectAt(address)[method](...args),
  "/reset": ({ address }) =>
    objectAt(address)
      .reset()
      .catch((error) => (error.message.includes("a planned reset") ? {} : Promise.reject(error))),
};

export default {
  ...app,
  async fetch(request, env, ctx) {
    const route = routes[new URL(request.url).pathname];
    if (!route) return app.fetch(request, env, ctx);
    return route(await request.json()).then(
      (reply) => Response.json(reply),
      ({ message }) => Response.json({ message }, { status: 503 }),
    );
  },
};
