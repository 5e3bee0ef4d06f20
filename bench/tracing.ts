// What tracing adds to a turn. Stint has no switch for it, so the other side is built with its recording cut out.
import { readFileSync } from "node:fs";
import { compare } from "./compare.ts";
import { inLab } from "./lab.ts";
import { atMost } from "./targets.ts";

const SIDES = { untraced: "Without tracing", traced: "With tracing" };
const CUTS = {
  "traces/tracer.ts": "Object.assign(Tracer.prototype, { record() {}, span() {}, modelSpan() {}, position: () => 0 });",
  "ai/model-spans.ts": "describeModelCall = () => ({});",
};

const cutTracing = {
  name: "cut tracing",
  setup(build) {
    for (const [file, cut] of Object.entries(CUTS)) {
      build.onLoad({ filter: new RegExp(`src/${file}$`) }, ({ path }) => ({
        contents: readFileSync(path, "utf8") + cut,
        loader: "ts",
      }));
    }
  },
};

await inLab(async (lab) => {
  const workers = {
    untraced: await lab.start("stint", { source: true, plugins: [cutTracing] }),
    traced: await lab.start("stint", { source: true }),
  };

  for (const [tokens, rounds] of [
    [20, 300],
    [500, 100],
  ]) {
    const options = { title: `A turn of ${tokens} tokens`, sides: SIDES, unit: "ms", rounds };
    const { traced } = await compare(options, async (side) => {
      const chat = workers[side].chat();
      await chat.turn(20);
      const { ms } = await chat.turn(tokens);
      chat.close();
      return ms;
    });
    console.log(`  ${atMost(traced.ratio, 1.1)}`);
  }

  console.log("\nModel calls in the store");
  for (const [side, label] of Object.entries(SIDES)) {
    const { data } = await workers[side].post("/v1/query", { from: "modelCalls" });
    console.log(`  ${label.padEnd(24)}${String(data[0].count).padStart(12)}`);
  }
});
