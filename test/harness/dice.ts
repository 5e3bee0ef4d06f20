import { createHash } from "node:crypto";
import { seeded } from "./seeded.ts";

/** Dice of its own for each `name`, so that its choices do not depend on how it interleaves with others. */
export function dice(seed, name) {
  const next = seeded(createHash("sha256").update(`${seed}/${name}`).digest().readInt32BE());
  const below = (limit) => Math.floor(next() * limit);
  return {
    below,
    chance: (odds) => next() < odds,
    pick: (items) => items[below(items.length)],
    shuffle: (items) =>
      items
        .map((item) => [next(), item])
        .sort(([a], [b]) => a - b)
        .map(([, item]) => item),
  };
}
