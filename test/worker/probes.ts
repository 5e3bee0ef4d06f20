import { exports } from "cloudflare:workers";
import { AsyncLocalStorage } from "node:async_hooks";
import { clock } from "../../src/platform/clock.ts";
import { around, metered } from "./meter.ts";

/** By object name. They live in the isolate, so they outlast an object's reset. */
const crashes = new Map();
const lateAlarms = new Set();

/** Stint's timers that have yet to fire. A timer belongs to the request that set it, so hurrying one takes a promise. */
const timers = new Set();
const { after } = clock;
clock.after = (ms, callback) => {
  const hurried = Promise.withResolvers();
  const timer = { ms, hurry: hurried.resolve };
  const fire = () => timers.delete(timer) && callback();
  const cancel = after(ms, fire);
  timers.add(timer);
  hurried.promise.then(cancel).then(fire);
  return () => {
    timers.delete(timer);
    cancel();
  };
};

/** Fires the timers of this length now. */
export function expireTimers(ms) {
  for (const timer of timers) if (timer.ms === ms) timer.hurry();
}

/**
 * How deeply calls between objects nest, counted as production does: an object's calls belong to its newest incoming
 * event. An alarm starts again from nothing.
 */
const depths = { current: new AsyncLocalStorage(), incoming: new Map(), deepest: 0 };
export const deepest = () => depths.deepest;

function trackCalls() {
  const prototype = Object.getPrototypeOf(exports.StintRun);
  const { getByName } = prototype;
  if (getByName.tracked) return;
  prototype.getByName = function (name) {
    const caller = depths.current.getStore();
    depths.incoming.set(name, (caller?.depth ?? 0) + 1);
    caller?.called.add(name);
    return getByName.call(this, name);
  };
  prototype.getByName.tracked = true;
}

/** Adds what tests need to see and do to one of Stint's classes. */
export function probed(Base) {
  class Probed extends metered(Base) {
    newest = { depth: 0, called: new Set() };

    constructor(ctx, env) {
      super(ctx, env);
      trackCalls();
      around(ctx.storage.sql, "exec", (exec, sql) => {
        if (sql.startsWith("INSERT INTO entries") && crashes.get(ctx.id.name)?.shift()) ctx.abort("a planned crash");
        return exec();
      });
    }

    async inspect() {
      return { ...(await super.inspect()), timers: timers.size };
    }

    alarm() {
      if (!lateAlarms.has(this.ctx.id.name)) return super.alarm();
    }

    /** Messages to it stay on their way until `takeMessages()`. */
    delayMessages() {
      this.envelopes = Promise.withResolvers();
    }

    takeMessages() {
      this.envelopes.resolve();
    }

    receive(...args) {
      return this.envelopes ? this.envelopes.promise.then(() => super.receive(...args)) : super.receive(...args);
    }

    /** Its alarm does not go off until `ring()`. */
    delayAlarm() {
      lateAlarms.add(this.ctx.id.name);
    }

    /** The names of the objects that it has called since this was last asked. */
    called() {
      const names = [...this.newest.called];
      this.newest.called.clear();
      return names;
    }

    ring() {
      lateAlarms.delete(this.ctx.id.name);
      this.newest.depth = 0;
      return depths.current.run(this.newest, () => Base.prototype.alarm.call(this));
    }

    sockets() {
      return this.ctx.getWebSockets().length;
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
  }

  for (const name of Object.getOwnPropertyNames(Base.prototype).filter((name) => name !== "constructor")) {
    const method = Probed.prototype[name];
    Probed.prototype[name] = function (...args) {
      this.newest.depth = name === "alarm" ? 0 : (depths.incoming.get(this.ctx.id.name) ?? 1);
      depths.deepest = Math.max(depths.deepest, this.newest.depth);
      return depths.current.run(this.newest, () => method.apply(this, args));
    };
  }
  return Probed;
}

/** Makes an object reset at some of its writes to the journal: true for each one that should. */
export function planCrashes(name, plan) {
  crashes.set(name, plan);
}

export async function probe(exports, { address, method, args }) {
  const [kind, name] = address.split(/:(.*)/);
  const className = {
    run: "StintRun",
    chat: "StintChat",
    gate: "StintGate",
    scheduler: "StintScheduler",
    traces: "StintTraces",
    settings: "StintSettings",
  }[kind];
  const calling = exports[className].getByName(name)[method](...args);
  return (await (method === "reset" ? calling.catch(() => null) : calling)) ?? null;
}
