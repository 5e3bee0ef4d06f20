// An ordinary Stint app, with two routes of its own for what Cloudflare would do to its objects.
import { exports } from "cloudflare:workers";
import { createApp } from "stint";
import * as objects from "stint/objects";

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
export const StintSettings = resettable(objects.StintSettings);
export const StintTraces = resettable(objects.StintTraces);

function objectAt(address) {
  const [kind, name] = address.split(/:(.*)/);
  return exports[`Stint${kind[0].toUpperCase()}${kind.slice(1)}`].getByName(name);
}

const routes = {
  "/object": ({ address, method, args = [] }) => objectAt(address)[method](...args),
  "/reset": ({ address }) =>
    objectAt(address)
      .reset()
      .catch((error) => (error.message.includes("a planned reset") ? {} : Promise.reject(error))),
};

export function appWith(options) {
  const app = createApp(options);
  return {
    ...app,
    async fetch(request, env, ctx) {
      const route = routes[new URL(request.url).pathname];
      if (!route) return app.fetch(request, env, ctx);
      return route(await request.json()).then(
        (reply) => Response.json(reply ?? null),
        ({ message }) => Response.json({ message }, { status: 503 }),
      );
    },
  };
}
