import { AsyncLocalStorage } from "node:async_hooks";

/** A part of the app's configuration, worked out from some of `createApp`'s options. Call it for its value. */
export interface Setting<Value = unknown> {
  (): Value;
  readonly options: readonly string[];
}

/** One app's configuration. Each setting is worked out once, and never changes. */
export class Config {
  readonly #options: object;
  readonly #values = new Map<unknown, unknown>();

  constructor(options: object) {
    this.#options = Object.freeze({ ...options });
  }

  /** Hands this configuration to `body`, and to all that it starts. */
  run<T>(body: () => T): T {
    return handed.run(this, body);
  }

  get<Value>(read: (options: never) => Value): Value {
    if (!this.#values.has(read)) this.#values.set(read, Object.freeze(read(this.#options as never)));
    return this.#values.get(read) as Value;
  }
}

const handed = new AsyncLocalStorage<Config | undefined>();

/** The one global. The runtime constructs the objects, and a Worker's own code calls Stint, with no app to hand. */
let installed = new Config({});

export function install(config: Config): void {
  installed = config;
}

/** As the runtime calls an object: whichever app made the call, the object has the installed one. */
export function asInstalled<T>(body: () => T): T {
  return handed.run(undefined, body);
}

/** `read` is given the app's options, and throws if those that it names are not valid. It may call other settings. */
export function setting<Options, Value>(
  options: readonly (keyof Options & string)[],
  read: (options: Options) => Value,
): Setting<Value> {
  return Object.assign(() => (handed.getStore() ?? installed).get(read), { options });
}
