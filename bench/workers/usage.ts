// Counts what Cloudflare bills. Counting takes time, so the Workers that are timed go without it.
import { around } from "../../test/worker/meter.ts";

/** By class. Locally, every object shares this isolate. */
const usage = {};

export const withUsageRoute = (worker) => ({
  ...worker,
  fetch: (request, ...rest) => (request.url.endsWith("/usage") ? Response.json(usage) : worker.fetch(request, ...rest)),
});

/** Counts a Durable Object class's rows, and the time for which `waitUntil` keeps its objects awake. */
export function countingRows(name, Base) {
  usage[name] = { rowsWritten: 0, rowsRead: 0, requests: 0, socketMessages: 0, awakeMs: 0, awake: 0 };
  return class extends Base {
    constructor(ctx, env) {
      countRows(ctx.storage, usage[name]);
      const stayAwake = stopwatch(usage[name]);
      around(ctx, "waitUntil", (call, promise) => stayAwake(promise) && call());
      super(ctx, env);
      this.stayAwake = stayAwake;
    }
  };
}

/** Also counts each call of a public method as a request. That is true only of a class that never calls its own. */
export function countingAll(name, Base) {
  const Counted = countingRows(name, Base);
  for (const method of Object.getOwnPropertyNames(Base.prototype).filter((method) => method !== "constructor")) {
    Counted.prototype[method] = function (...args) {
      usage[name][method === "webSocketMessage" ? "socketMessages" : "requests"]++;
      const { promise, resolve } = Promise.withResolvers();
      this.stayAwake(promise);
      const result = Base.prototype[method].apply(this, args);
      // In production, an answer waits for its writes.
      Promise.allSettled([result, this.ctx.storage.sync()]).then(resolve);
      return result;
    };
  }
  return Counted;
}

function countRows(storage, counts) {
  around(storage.sql, "exec", (exec) => {
    const cursor = exec();
    // Rows are read as the cursor is consumed, which its caller does before anything else can run.
    queueMicrotask(() => {
      counts.rowsWritten += cursor.rowsWritten;
      counts.rowsRead += cursor.rowsRead;
    });
    return cursor;
  });
  for (const method of ["setAlarm", "deleteAlarm", "put"])
    around(storage, method, (call) => ++counts.rowsWritten && call());
}

/** Adds up the time for which any of one object's promises is pending. */
function stopwatch(counts) {
  let pending = 0;
  let since;
  return async (promise) => {
    counts.awake++;
    if (pending++ === 0) since = performance.now();
    await Promise.allSettled([promise]);
    counts.awake--;
    if (--pending === 0) counts.awakeMs += performance.now() - since;
  };
}
