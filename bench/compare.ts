/** Between two values, it takes the one further from the middle, so that a spread is never understated. */
export const quantile = (values, at) =>
  values.toSorted((a, b) => a - b)[(at > 0.5 ? Math.ceil : Math.floor)(at * (values.length - 1))];

/** Three significant digits, or all that come before the point. */
export const figure = (value) =>
  value.toLocaleString(
    "en-US",
    Math.abs(value) >= 100 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 3 },
  );

/**
 * Takes one sample of each side in turn, starting with another side each round, after some rounds that only warm up.
 * `sides` maps a name to its label. Prints and returns what `summarize` does.
 */
export async function compare(options, sample) {
  return summarize(options, await alternate(options, sample));
}

export async function alternate({ sides, rounds, warmUp = Math.ceil(rounds / 5) }, sample) {
  const names = Object.keys(sides);
  const samples = Object.fromEntries(names.map((side) => [side, []]));
  for (let round = -warmUp; round < rounds; round++) {
    for (const index of names.keys()) {
      const side = names.at((index + round) % names.length);
      const value = await sample(side);
      if (round >= 0) samples[side].push(value);
    }
  }
  return samples;
}

/** For each side: its median, and its median ratio to the first side in the same round, with the middle half of those. */
export function summarize({ title, sides, unit }, samples, pick = (sample) => sample) {
  const base = Object.values(samples)[0].map(pick);
  console.log(`\n${title} (${base.length === 1 ? "once" : `${base.length} rounds`})`);
  const results = {};
  for (const [index, [side, label]] of Object.entries(sides).entries()) {
    const values = samples[side].map(pick);
    const ratios = values.map((value, round) => value / base[round]);
    const [low, ratio, high] = [0.25, 0.5, 0.75].map((at) => quantile(ratios, at));
    const median = quantile(values, 0.5);
    const amount = `${figure(median)}${unit.startsWith("/") ? "" : " "}${unit}`;
    const against = `${ratio.toFixed(2)}× (${low.toFixed(2)}–${high.toFixed(2)})`;
    results[side] = { median, ratio, amount, text: index === 0 ? amount : against };
    console.log(`  ${label.padEnd(24)}${amount.padStart(12)}   ${index === 0 ? "" : against}`.trimEnd());
  }
  return results;
}
