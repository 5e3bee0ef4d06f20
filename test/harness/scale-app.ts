import { afterAll, beforeAll, vi } from "vitest";
import { CHAT_WORKER, call } from "../../bench/chat-jobs.ts";
import { bundle } from "./bundle.ts";
import { Runtime } from "./runtime.ts";

/** Runs the chat Worker of `bench:scale` for one file's tests, with production's limit on memory. */
export function scaleApp(name) {
  const app = { key: crypto.randomUUID() };
  let runtime;
  beforeAll(async () => {
    const script = await bundle(CHAT_WORKER, `.cache/test/${name}.js`);
    // Past this, the process dies.
    vi.stubEnv("MINIFLARE_WORKERD_V8_FLAGS", "--max-heap-size=128");
    runtime = await new Runtime({ script, bindings: { STINT_SECRET_KEY: app.key } }).start();
    vi.unstubAllEnvs();
    app.url = runtime.url;
  });
  afterAll(() => runtime?.stop());
  return { app, ask: async (path, body) => JSON.parse(await call(app, path, body)) };
}
