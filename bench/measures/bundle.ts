import { readFileSync } from "node:fs";
import { gzipSync } from "node:zlib";
import { figure } from "../compare.ts";
import { bundleBench } from "../lab.ts";
import { under } from "../targets.ts";

export async function bundle() {
  const sizes = [];
  for (const entry of ["workers/bare", "peers/agent", "workers/stint-smallest"])
    sizes.push(gzipSync(readFileSync(await bundleBench(entry, { minify: true }))).length / 1024);
  const cells = sizes.map((size) => `${figure(size)} KiB`);
  return { chats: [["Bundle, minified and gzipped", ...cells, under(sizes[2], 464, " KiB")]] };
}
