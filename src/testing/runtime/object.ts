import { env } from "#workers";
import { pauses } from "../../platform/host.ts";
import { Database } from "./database.ts";
import { Life, never } from "./life.ts";
import type { Socket } from "./sockets.ts";
import type { Timeline } from "./timeline.ts";

export type ObjectConstructor = new (ctx: DurableObjectState, env: never) => object;

interface Instance {
  life: Life;
  methods: Record<string, ((...args: unknown[]) => unknown) | undefined>;
  sockets: Set<Socket>;
  /** Rejects the calls that it has not answered. */
  unanswered: Set<(error: Error) => void>;
}

/** One Durable Object: the storage and the alarm, which last, and the instance of its class, which does not. */
export class MemoryObject {
  readonly database = new Database();
  #instance: Instance | undefined;
  #cancelAlarm = () => {};

  constructor(
    private readonly Class: ObjectConstructor,
    private readonly name: string,
    private readonly timeline: Timeline,
    private readonly onError: (error: unknown) => void,
  ) {}

  get busy(): boolean {
    return this.#instance?.life.busy ?? false;
  }

  /** Arguments and results are copied, and each crosses in a turn of its own, as between real objects. */
  call(method: string, args: unknown[]): Promise<unknown> {
    const caller = Life.current;
    if (caller?.alive === false) return never();
    const copy = method === "fetch" ? <T>(value: T) => value : clone;
    const sent = copy(args);
    return new Promise((resolve, reject) => {
      const reply = (settle: (value: unknown) => void) => (value: unknown) =>
        this.timeline.soon(() => caller?.alive !== false && settle(value));
      this.timeline.soon(() => this.#invoke(method, sent).then(copy).then(reply(resolve), reply(reject)));
    });
  }

  /** Drops the instance and its sockets. The next event makes a new one. */
  reset(): void {
    const instance = this.#instance;
    if (!instance) return;
    this.#instance = undefined;
    instance.life.alive = false;
    for (const socket of instance.sockets) socket.close();
    for (const reject of instance.unanswered) reject(resetError());
  }

  close(): void {
    this.reset();
    this.#cancelAlarm();
    this.database.close();
  }

  #invoke(method: string, args: unknown[]): Promise<unknown> {
    return new Promise((resolve, reject) => {
      this.#instance ??= this.#construct();
      const { life, methods, unanswered } = this.#instance;
      unanswered.add(reject);
      life
        .hold(life.run(async () => (methods[method] as (...args: unknown[]) => unknown)(...args)))
        .then(resolve, reject)
        .finally(() => unanswered.delete(reject));
    });
  }

  /** An event that nobody awaits. A reset may cut it off, but it should not throw. */
  #notify(method: string, ...args: unknown[]): void {
    this.#invoke(method, args).catch((error) => error?.durableObjectReset || this.onError(error));
  }

  #construct(): Instance {
    const life = new Life();
    const sockets = new Set<Socket>();
    const ctx = {
      id: { name: this.name },
      storage: this.#storage(life),
      waitUntil: (work: Promise<unknown>) => pauses.has(work) || life.hold(work).catch(this.onError),
      abort: () => {
        if (life.alive) this.reset();
        throw resetError();
      },
      getWebSockets: () => [...sockets].filter(({ open }) => open),
      acceptWebSocket: (socket: Socket) => {
        sockets.add(socket);
        const pass = (method: string, data?: string) =>
          this.timeline.soon(() => life.alive && this.#notify(method, socket, data));
        socket.onMessage = (data) => pass("webSocketMessage", data);
        socket.onClose = () => pass("webSocketClose");
      },
    };
    const methods = life.run(() => new this.Class(ctx as unknown as DurableObjectState, env as never));
    return { life, methods: methods as Instance["methods"], sockets, unanswered: new Set() };
  }

  #storage(life: Life) {
    const database = () => {
      if (life.alive) return this.database;
      throw resetError();
    };
    const setAlarm = async (time: number | null) => {
      if (!life.alive) return;
      this.#cancelAlarm();
      // The caller's `Date` may be a little ahead of the clock, and by it this means "at once".
      if (time !== null)
        this.#cancelAlarm = this.timeline.at(time <= Date.now() ? 0 : time, () => this.#notify("alarm"));
    };
    return {
      sql: { exec: (sql: string, ...params: unknown[]) => database().exec(sql, params) },
      transactionSync: <T>(change: () => T) => database().transaction(change),
      sync: () => new Promise<void>((resolve) => this.timeline.after(0, resolve)),
      setAlarm,
      deleteAlarm: () => setAlarm(null),
      deleteAll: () => {
        database().clear();
        return setAlarm(null);
      },
    };
  }
}

function resetError(): Error {
  return Object.assign(new Error("The Durable Object was reset."), { durableObjectReset: true, retryable: true });
}

/** workerd also lets a stream cross, as an answer's value. */
function clone<T>(value: T): T {
  return (value as { value?: unknown } | undefined)?.value instanceof ReadableStream ? value : structuredClone(value);
}
