import { afterEach, beforeAll, expect } from "vitest";
import { sharedApp } from "../harness/app.ts";
import { bundle } from "../harness/bundle.ts";

/** The Worker in this folder, and a way for each test to have a prompt of its own in it. */
export function promptApp(name) {
  const script = `.cache/test/prompts-${name}.js`;
  beforeAll(() => bundle("test/prompts/worker.ts", script));
  const app = sharedApp({ script });
  afterEach(async () => {
    await app.post("/test/freeze", {});
    await app.post("/test/settings", { mode: "up" });
  });

  async function define(options = {}) {
    const id = crypto.randomUUID();
    const path = `/v1/prompts/${id}`;
    const put = (body) => app.request("PUT", `${path}/override`, { body });
    const prompt = {
      id,
      path,
      put,
      address: `settings:prompts/${id}`,
      /** Requests now go to a new isolate, whose code has these options. */
      isolate: (code = {}, more = {}) => app.post("/test/isolate", { code: { [id]: code }, ...more }),
      /** SIGKILL, and a restart on such code. */
      deploy: (code = {}) => app.crash({ CODE: { [id]: code } }),
      resolve: (variables) => app.post("/test/resolve", { id, variables }),
      read: () => app.get(path),
      versions: async () => (await app.get(`${path}/versions`)).data,
      history: async () => (await app.get(`${path}/history`)).data,
      elsewhere: (...contents) => app.post("/test/elsewhere", { id, contents }),
      remove: async (body) => (await app.request("DELETE", `${path}/override`, { body })).body,
      async override(body) {
        const response = await put(body);
        expect(response).toMatchObject({ status: 200 });
        return response.body.override;
      },
      async run(task, payload = {}) {
        const { output, error } = await (await app.trigger(task, { id, ...payload })).finished();
        return error ?? output;
      },
    };
    await prompt.isolate(options);
    return prompt;
  }
  return { app, define };
}
