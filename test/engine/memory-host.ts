import { setImmediate as macrotask } from "node:timers/promises";
import { Execution } from "../../src/engine/execution.ts";
import { Ledger } from "../../src/engine/ledger.ts";
import { DEFAULT_RETRY } from "../../src/engine/retry.ts";

/** Time that moves only when nothing else can, so a three-day wait takes no time. */
export class VirtualClock {
  time = 0;
  #timers = [];
  now = () => this.time;
  random = () => 0;

  after = (ms, callback) => {
    const timer = { at: this.time + ms, callback };
    this.#timers.splice(this.#timers.findLastIndex(({ at }) => at <= timer.at) + 1, 0, timer);
    return () => {
      this.#timers = this.#timers.filter((other) => other !== timer);
    };
  };

  sleep = (ms) => new Promise((resolve) => this.after(ms, resolve));

  get nextAt() {
    return this.#timers[0]?.at ?? null;
  }

  fire() {
    const { at, callback } = this.#timers.shift();
    this.time = Math.max(this.time, at);
    callback();
  }
}

/** The engine's simplest host: a journal in memory, which can crash at any write. */
export class MemoryHost {
  clock = new VirtualClock();
  spans = [];
  logs = [];
  writes = 0;
  executions = 0;
  #entries = new Map();
  #values = new Map();
  #counters;
  #position = 0;

  /**
   * `hibernate` drops the execution whenever it is idle. `crash(write, number)` may return "before" or "after".
   * `downtime` passes with each crash, and `latency` with each commit.
   */
  constructor(options = {}) {
    this.options = options;
    this.ledger = this.#load();
  }

  #load() {
    const store = {
      entries: () => [...this.#entries.values()],
      put: (entry, value) => {
        this.#entries.set(entry.key, entry);
        this.#values.set(entry.key, value);
      },
      value: (key) => this.#values.get(key),
      counters: () => this.#counters,
      setCounters: (counters) => {
        this.#counters = counters;
      },
    };
    return new Ledger(store, this.clock, {
      effect: (effect) => this.options.onEffect?.(effect),
      abandon() {},
      revive() {},
      span: ({ key, kind }, status, attributes) => this.spans.push({ key, kind, status, attributes }),
      note: (note) => this.logs.push(note),
      position: () => ++this.#position,
    });
  }

  /** Resolves to the function's result, or to "suspended" if `until` comes first. With `once`, a crash gives "stopped". */
  async run(main, { until = Number.POSITIVE_INFINITY, once = false } = {}) {
    for (;;) {
      const ending = await this.#execute(main, until);
      if (ending.type === "returned") return ending.value;
      if (ending.type === "threw") throw ending.error;
      if (ending.type === "diverged") throw Object.assign(new Error(ending.divergence.message), ending);
      if (ending.type === "suspended") return "suspended";
      if (ending.type !== "lost") continue;
      this.ledger = this.#load();
      if (once) return "stopped";
      this.clock.time += this.options.downtime ?? 0;
      const exhausted = this.ledger.interrupt();
      if (exhausted) throw exhausted;
    }
  }

  /** Lets time pass with nothing executing. */
  async idle(ms) {
    const end = this.clock.time + ms;
    while ((this.clock.nextAt ?? Number.POSITIVE_INFINITY) <= end) this.clock.fire();
    this.clock.time = end;
    await macrotask();
  }

  async #execute(main, until) {
    const { clock, ledger, options } = this;
    let ending;
    let idle = false;
    this.executions++;
    ledger.commit([]);
    const execution = new Execution({
      id: "memory",
      context: { address: "run:memory", auth: { subject: null, claims: {} }, inherited: {} },
      retry: DEFAULT_RETRY,
      snapshot: ledger.snapshot(),
      clock,
      journal: { read: async (key) => ledger.read(key), commit: (writes, cursor) => this.#commit(writes, cursor) },
      onIdle: () => {
        idle = true;
      },
    });
    execution.run(main).then((result) => {
      ending = result;
    });

    let polled = ledger.cursor;
    for (await macrotask(); !ending; await macrotask()) {
      const due = ledger.wakeAt !== null && ledger.wakeAt <= (clock.nextAt ?? Number.POSITIVE_INFINITY);
      if (due && ledger.wakeAt > until) {
        execution.close();
        return { type: "suspended" };
      }
      if (due) {
        clock.time = Math.max(clock.time, ledger.wakeAt);
        if (idle && options.hibernate) {
          execution.close();
          return { type: "hibernated" };
        }
        ledger.commit([]);
      }
      if (ledger.cursor > Math.max(polled, execution.cursor)) {
        polled = ledger.cursor;
        idle = false;
        execution.poll();
      } else if (clock.nextAt !== null) {
        clock.fire();
      } else if (!due) {
        throw new Error("The function is stuck: it has not ended, and nothing is due.");
      }
    }
    return ending;
  }

  async #commit(writes, cursor) {
    const { ledger, options } = this;
    if (options.latency) await this.clock.sleep(options.latency);
    const crashes = writes.map((write, index) => options.crash?.(write, this.writes + index));
    this.writes += writes.length;
    if (!crashes.includes("before")) ledger.commit(writes);
    if (crashes.some(Boolean)) throw new Error("crash");
    return ledger.since(cursor);
  }
}
