// The app under load: an ordinary Stint app, with one route of its own for what Cloudflare would do to its objects.
import { exports } from "cloudflare:workers";
import { createApp } from "stint";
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
const app = createApp({ agents: [support], tasks });

export default {
  ...app,
  async fetch(request, env, ctx) {
    if (new URL(request.url).pathname !== "/object") return app.fetch(request, env, ctx);
    const { address, method, args = [] } = await request.json();
    const [kind, name] = address.split(":");
    return exports[CLASSES[kind]]
      .getByName(name)
      [method](...args)
      .then(
        (reply) => Response.json(reply),
        ({ message }) => Response.json({ message }, { status: 503 }),
      );
  },
};
