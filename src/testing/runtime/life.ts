import { AsyncLocalStorage } from "node:async_hooks";
import { asInstalled } from "../../platform/config.ts";

const storage = new AsyncLocalStorage<Life>();

/**
 * One instance of an object, or one invocation of a consumer. JavaScript cannot be stopped from outside, so a crash
 * marks it dead instead: its timers never fire, its calls are never answered, and its storage refuses it.
 */
export class Life {
  alive = true;
  #holds = 0;

  /** Undefined in the test's own code, which no crash touches. */
  static get current(): Life | undefined {
    return storage.getStore();
  }

  /** Whether it has work in progress. */
  get busy(): boolean {
    return this.alive && this.#holds > 0;
  }

  run<T>(body: () => T): T {
    return asInstalled(() => storage.run(this, body));
  }

  hold<T>(work: Promise<T>): Promise<T> {
    this.#holds++;
    return work.finally(() => this.#holds--);
  }
}

export function never<T>(): Promise<T> {
  return new Promise(() => {});
}
