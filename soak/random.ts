import { createHash } from "node:crypto";
import { seeded } from "../test/harness/seeded.ts";

/** Each part of the soak has dice of its own, so that its choices do not depend on how the parts interleave. */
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
