import { readFileSync } from "node:fs";
import { gzipSync } from "node:zlib";
import { compare, figure } from "../compare.ts";
import { bundleBench } from "../lab.ts";
import { exactCpuMs } from "../probes.ts";
import { atMost, belowPeer } from "../targets.ts";

export async function bundle() {
  const sizes = [];
  for (const entry of ["workers/bare", "peers/agent", "workers/stint-smallest"])
    sizes.push(gzipSync(readFileSync(await bundleBench(entry, { minify: true }))).length / 1024);
  const [bare, ...others] = sizes.map((size) => `${figure(size)} KiB`);
  return { chats: [["Bundle, minified and gzipped", bare, "", ...others, belowPeer(sizes[2], sizes[1])]] };
}

/**
 * The whole process, up to its being ready. What a side adds to the bare Worker is the time to load its code.
 * No side has a queue: Miniflare would load a Worker of its own to stand in for Cloudflare's service.
 */
export async function startUp(lab) {
  const { workers, sides } = await lab.startAll(["bare", "agent", "stint"], { queue: false });
  const title = "CPU to start workerd";
  const { bare, agent, stint } = await compare({ title, sides, unit: "ms", rounds: 15, warmUp: 0 }, async (side) => {
    await workers[side].runtime.restart();
    return exactCpuMs(workers[side].runtime);
  });
  const verdicts = [atMost(stint.ratio, 1.5), belowPeer(stint.ratio, agent.ratio)];
  return { chats: [[title, bare.text, "", agent.text, stint.text, verdicts.join(". ")]] };
}
