import type { Run as AnyRun } from "./api-types.ts";

/** What the client needs of `typeof myTask`. It is matched by shape, so that no type of the server is imported. */
export interface TaskType<Payload = never, Output = unknown> {
  trigger(payload: Payload): unknown;
  triggerAndWait(payload: never): { unwrap(): Promise<Output> };
}

export type UntypedTask = TaskType<unknown>;

export type PayloadOf<Task extends TaskType> = Task extends TaskType<infer Payload> ? Sendable<Payload> : never;
export type OutputOf<Task extends TaskType> = Task extends TaskType<never, infer Output> ? Received<Output> : never;

type Bytes = ArrayBuffer | ArrayBufferView;
type Absent = undefined | symbol | ((...args: never[]) => unknown);

/** The task would get a string or `{}` in place of these, so the compiler refuses them, and says why. */
type Sendable<T> = unknown extends T
  ? T
  : T extends Date | bigint | ReadonlyMap<unknown, unknown> | ReadonlySet<unknown> | Bytes
    ? { "is not JSON: have the task's schema take a string or an array, and convert it": never }
    : T extends string | number | boolean
      ? T
      : { [Key in keyof T]: Sendable<T[Key]> };

/** A value as it arrives over HTTP. */
type Received<T> = unknown extends T
  ? T
  : T extends string | number | boolean | null
    ? T
    : T extends Date | bigint | Bytes
      ? string
      : // biome-ignore lint/suspicious/noConfusingVoidType: the output of a task that returns nothing
        T extends Absent | void
        ? null
        : [T, "stack"] extends [Error, keyof T]
          ? { name: string; message: string }
          : T extends { toJSON(): infer Json }
            ? Received<Json>
            : T extends ReadonlyMap<infer Key, infer Value>
              ? [Received<Key>, Received<Value>][]
              : T extends ReadonlySet<infer Item>
                ? Received<Item>[]
                : T extends readonly unknown[]
                  ? { [Index in keyof T]: Received<T[Index]> }
                  : Fields<T>;

/** A field that is undefined is left out, where an item would be null. */
type Fields<T> = {
  [Key in keyof T as unknown extends T[Key] ? Key : [T[Key]] extends [Absent] ? never : Key]:
    | Received<Exclude<T[Key], undefined>>
    | Extract<T[Key], undefined>;
};

export type RunStatus = AnyRun["status"];

/** Checking its status narrows its output. */
export type Run<Output = unknown> = Omit<AnyRun, "status" | "output"> &
  ({ status: "COMPLETED"; output: Output } | { status: Exclude<RunStatus, "COMPLETED">; output: null });

/** Pass it to `runs.retrieve`, `wait` or `subscribe` in place of the id, and the output keeps its type. */
export interface RunHandle<Output = unknown> {
  id: string;
  /** Reads this run, for an hour. */
  publicAccessToken: string;
  /** Never set: it only carries the type. */
  readonly "~output"?: Output;
}

export type RunEvent<Output = unknown> =
  | { type: "run"; run: Run<Output> }
  | { type: "stream"; position: number; name: string; source: string; reset?: true; chunks: unknown[] };
