export const quantile = (values, at) => values.toSorted((a, b) => a - b)[Math.floor(at * (values.length - 1))];

/**
 * Takes one sample of each side in turn, starting with another side each round. The first fifth only warms up.
 * `sides` maps a name to its label, and ratios are to the first.
 */
export async function compare({ title, sides, unit, rounds }, sample) {
  const names = Object.keys(sides);
  const samples = Object.fromEntries(names.map((side) => [side, []]));
  for (let round = -Math.ceil(rounds / 5); round < rounds; round++) {
    for (const index of names.keys()) {
      const side = names.at((index + round) % names.length);
      const value = await sample(side);
      if (round >= 0) samples[side].push(value);
    }
  }

  console.log(`\n${title} (${rounds} rounds)`);
  for (const side of names) {
    const ratios = samples[side].map((value, round) => value / samples[names[0]][round]);
    const [low, middle, high] = [0.25, 0.5, 0.75].map((at) => quantile(ratios, at).toFixed(2));
    const median = quantile(samples[side], 0.5).toFixed(unit === "ms" ? 1 : 0);
    const ratio = side === names[0] ? "" : `   ${middle}× (${low}–${high})`;
    console.log(`  ${sides[side].padEnd(18)}${median.padStart(7)} ${unit}${ratio}`);
  }
}
