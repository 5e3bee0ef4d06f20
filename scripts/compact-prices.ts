import { readFileSync } from "node:fs";
import { type Provider, waitForUpdate } from "@pydantic/genai-prices";
import type { Plugin } from "esbuild";

/**
 * The price catalogue is a megabyte of object literals, which every isolate would compile as it starts. This keeps the
 * library's arithmetic, and leaves the rest until a call is priced. test/ai/compact-prices.test.ts compares the two.
 */
export const compactPrices: Plugin = {
  name: "compact-prices",
  setup(build) {
    build.onLoad({ filter: /genai-prices[\\/]dist[\\/]index\.js$/ }, async ({ path }) => {
      const providers = ((await waitForUpdate()) ?? []).map(compact).join(",");
      let contents = readFileSync(path, "utf8");
      function replace(pattern: RegExp, by: (...groups: string[]) => string): void {
        if (!contents.match(pattern)) throw new Error(`${path} no longer has ${pattern}. Update compact-prices.ts.`);
        contents = contents.replace(pattern, (_, ...groups) => by(...groups));
      }
      replace(/^const (\w+) = \[\n.*?\n\]/s, (name) => `const ${name} = [${providers}]`);
      // Its table of units.
      replace(
        /^const (\w+) = (new \w+\(\w+\));\n(function \w+\(\)) \{\n {2}return \1;\n\}/m,
        (name, make, getter) => `let ${name}; ${getter} { return ${name} ??= ${make}; }`,
      );
      // It sorts ASCII keys, for which loading ICU takes longer than all the rest.
      replace(/([\w.]+)\.localeCompare\(([\w.]+)\)/g, (a, b) => `(${a} > ${b}) - (${a} < ${b})`);
      return { contents };
    });
  },
};

/** Only what finding a model and pricing it need. A provider's models are JSON, parsed when they are first read. */
function compact({ id, provider_match, model_match, fallback_model_providers, models }: Provider): string {
  const rules = JSON.stringify({ id, provider_match, model_match, fallback_model_providers }).slice(1, -1);
  const rates = JSON.stringify(
    models.map(({ id, match, prices, price_variants }) => ({ id, match, prices, price_variants })),
  );
  return `{ ${rules}, get models() { return this.parsed ??= JSON.parse(${JSON.stringify(rates)}); } }`;
}
