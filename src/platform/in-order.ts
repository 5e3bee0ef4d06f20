import pMap from "p-map";

/** Runs commands one at a time, in the order given. An object's own gate lets another event in at every await. */
export class InOrder {
  #last: Promise<unknown> = Promise.resolve();
  #pending = 0;

  get busy(): boolean {
    return this.#pending > 0;
  }

  get pending(): number {
    return this.#pending;
  }

  run<T>(command: () => Promise<T>): Promise<T> {
    this.#pending++;
    const result = this.#last.then(command).finally(() => this.#pending--);
    this.#last = result.catch(() => {});
    return result;
  }
}

/** `Promise.all` over a list, a few at a time. The first failure stops it from starting more. */
export function mapFew<Item, Result>(items: Item[], map: (item: Item, index: number) => Promise<Result>) {
  return pMap(items, map, { concurrency: 16 });
}
