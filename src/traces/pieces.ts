/** Splits items, in order, into pieces of at most `max` in size. An item that is larger is a piece by itself. */
export function inPieces<Item>(items: Item[], max: number, sizeOf: (item: Item) => number): Item[][] {
  const pieces: Item[][] = [];
  let room = -1;
  for (const item of items) {
    const size = items.length > 1 ? sizeOf(item) : 0;
    if (size > room) {
      pieces.push([]);
      room = max;
    }
    pieces.at(-1)?.push(item);
    room -= size;
  }
  return pieces;
}
