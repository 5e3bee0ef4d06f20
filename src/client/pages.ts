export interface Page<Item> {
  data: Item[];
  nextCursor: string | null;
}

/** Await it for one page, or iterate over it for every item of every page. */
export type Pages<First extends Page<unknown>> = Promise<First> & AsyncIterable<First["data"][number]>;

export function pages<First extends Page<unknown>>(
  read: (cursor: string | undefined) => Promise<First>,
  start: string | undefined,
  order = (items: First["data"]) => items,
): Pages<First> {
  const first = read(start);
  first.catch(() => {}); // it is thrown when it is awaited or iterated, which may be later
  return Object.assign(first, {
    async *[Symbol.asyncIterator]() {
      for (let page = await first; ; page = await read(page.nextCursor)) {
        yield* order(page.data);
        if (page.nextCursor === null) return;
      }
    },
  });
}
