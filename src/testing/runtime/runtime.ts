import type { App } from "../../app/create-app.ts";
import * as classes from "../../objects.ts";
import { OBJECT_CLASSES, type ObjectClass } from "../../platform/calls.ts";
import { CREATE_APPLIED, pendingStatements } from "../../platform/migrations.ts";
import { traceMigrations } from "../../traces/store.ts";
import { Life, never } from "./life.ts";
import { MemoryObject } from "./object.ts";
import type { Timeline } from "./timeline.ts";

/** What workerd gives a Worker, in memory: Stint's own object classes behind their namespaces, and a queue. */
export class Runtime {
  readonly #objects = new Map(OBJECT_CLASSES.map((name) => [name, new Map<string, MemoryObject>()]));
  readonly #consumers = new Set<Life>();

  constructor(
    private readonly app: App,
    private readonly timeline: Timeline,
    private readonly onError: (error: unknown) => void,
  ) {}

  /** The Worker's `exports`. */
  readonly namespaces = Object.fromEntries(
    OBJECT_CLASSES.map((name) => [name, { getByName: (id: string) => this.#stub(this.#object(name, id)) }]),
  );

  readonly queue = {
    send: async (body: unknown): Promise<void> => {
      if (Life.current?.alive === false) return never();
      const messages = [{ body: structuredClone(body), ack() {} }];
      const life = new Life();
      this.#consumers.add(life);
      this.timeline.soon(() =>
        life
          .hold(life.run(() => this.app.queue({ messages })))
          .catch(this.onError)
          .finally(() => this.#consumers.delete(life)),
      );
    },
  };

  get busy(): boolean {
    return [...this.#consumers, ...this.#all()].some(({ busy }) => busy);
  }

  /** Oldest first. */
  ids(name: ObjectClass): string[] {
    return [...(this.#objects.get(name)?.keys() ?? [])];
  }

  /** Looks at one of an object's records without waking it. */
  record<T>(name: ObjectClass, id: string, record: string): T | undefined {
    const { database } = this.#object(name, id);
    const [row] = database.exec("SELECT CAST(body AS TEXT) FROM records WHERE name = ?", [record]).raw();
    return row && JSON.parse(row[0] as string);
  }

  /** The ids of the tokens that a run's journal is waiting for, whatever has become of its code. */
  awaitedTokens(runId: string): string[] {
    const sql = "SELECT name FROM entries WHERE kind = 'token' AND state = 'waiting' ORDER BY position";
    return [...this.#object("StintRun", runId).database.exec(sql, []).raw()].map(([name]) => name as string);
  }

  /** Whether a chat has a hook to run, or a copy to save, that has not yet been tried. */
  get chatsHaveMessages(): boolean {
    return [...(this.#objects.get("StintChat")?.values() ?? [])].some(({ database }) => {
      const has = (sql: string) => database.exec(sql, []).toArray().length > 0;
      return (
        has("SELECT 1 FROM sqlite_master WHERE name = 'outbox'") &&
        has("SELECT 1 FROM outbox WHERE lane != 'traces' GROUP BY lane HAVING max(tries) = 0")
      );
    });
  }

  /** Loses everything but storage and alarms. */
  crash(): void {
    for (const life of this.#consumers) life.alive = false;
    this.#consumers.clear();
    for (const object of this.#all()) object.reset();
  }

  close(): void {
    this.crash();
    for (const object of this.#all()) object.close();
  }

  #all(): MemoryObject[] {
    return [...this.#objects.values()].flatMap((objects) => [...objects.values()]);
  }

  #object(name: ObjectClass, id: string): MemoryObject {
    const objects = this.#objects.get(name) as Map<string, MemoryObject>;
    const known = objects.get(id);
    if (known) return known;
    const object = new MemoryObject({ ...classes }[name], id, this.timeline, this.onError);
    objects.set(id, object);
    // The trace store's client migrates once in a process, and that may have been under an earlier harness.
    if (name === "StintTraces") {
      object.database.exec(CREATE_APPLIED, []);
      const statements = traceMigrations().flatMap((migrations) => pendingStatements(migrations, []));
      for (const { sql, params } of statements) object.database.exec(sql, params);
    }
    return object;
  }

  #stub(object: MemoryObject): object {
    const methods = {
      fetch: (url: string, init: RequestInit) => object.call("fetch", [new Request(url, init)]),
      // biome-ignore lint/suspicious/noThenProperty: without it, a stub would pass for a promise
      then: undefined,
    };
    return new Proxy(methods, {
      get: (own, method: string) =>
        Object.hasOwn(own, method) ? Reflect.get(own, method) : (...args: unknown[]) => object.call(method, args),
    });
  }
}
