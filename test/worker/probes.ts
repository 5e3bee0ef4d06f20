import { clock } from "../../src/platform/clock.ts";

/** By object name. They live in the isolate, so they outlast an object's reset. */
const meters = new Map();
const crashes = new Map();

let timers = 0;
const { after } = clock;
clock.after = (ms, callback) => {
  let pending = true;
  const done = () => {
    timers -= pending ? 1 : 0;
    pending = false;
  };
  timers++;
  const cancel = after(ms, () => {
    done();
    callback();
  });
  return () => {
    done();
    cancel();
  };
};

/** Counts what Cloudflare bills: rows written, alarms included. Returns the object's meter. */
function attach(ctx) {
  const { storage } = ctx;
  const { name } = ctx.id;
  const meter = meters.get(name) ?? { rowsWritten: 0, alarms: 0, starts: 0, awake: 0 };
  meters.set(name, meter);
  meter.starts++;
  meter.awake = 0;

  const around = (target, method, wrapper) => {
    const original = target[method].bind(target);
    target[method] = (...args) => wrapper(() => original(...args), ...args);
  };
  around(storage.sql, "exec", (exec, sql) => {
    if (/^insert into "entries"/.test(sql) && crashes.get(name)?.shift()) ctx.abort("a planned crash");
    const cursor = exec();
    meter.rowsWritten += cursor.rowsWritten;
    return cursor;
  });
  for (const method of ["setAlarm", "deleteAlarm"]) around(storage, method, (call) => ++meter.rowsWritten && call());
  around(ctx, "waitUntil", (call, promise) => {
    meter.awake++;
    promise.finally(() => meter.awake--);
    call();
  });
  return meter;
}

/** Adds what tests need to see and do to one of Stint's classes. */
export function probed(Base) {
  return class extends Base {
    #meter;

    constructor(ctx, env) {
      const meter = attach(ctx);
      super(ctx, env);
      this.#meter = meter;
    }

    alarm() {
      this.#meter.alarms++;
      return super.alarm();
    }

    async inspect() {
      const alarm = await this.ctx.storage.getAlarm();
      return { ...this.#meter, timers, alarmInMs: alarm && alarm - Date.now() };
    }

    ring() {
      return super.alarm();
    }

    loseAlarm() {
      return this.ctx.storage.deleteAlarm();
    }

    sql(query, ...params) {
      return this.ctx.storage.sql.exec(query, ...params).toArray();
    }

    /** What a deploy or a move between machines does. */
    reset() {
      this.ctx.abort("a planned reset");
    }
  };
}

/** Makes an object reset at some of its writes to the journal: true for each one that should. */
export function planCrashes(name, plan) {
  crashes.set(name, plan);
}

export async function probe(exports, { address, method, args }) {
  const [kind, name] = address.split(/:(.*)/);
  const className = { run: "StintRun", chat: "StintChat", scheduler: "StintScheduler", traces: "StintTraces" }[kind];
  const calling = exports[className].getByName(name)[method](...args);
  return (await (method === "reset" ? calling.catch(() => null) : calling)) ?? null;
}
