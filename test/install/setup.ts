import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { run } from "./shell.ts";

/** Packs the package once for all the files, since packing builds into this checkout. */
export default async function setup({ provide }) {
  const folder = mkdtempSync(join(tmpdir(), "stint-packed-"));
  await run(".", `npm pack --pack-destination ${folder}`);
  provide("tarball", join(folder, `stint-${JSON.parse(readFileSync("package.json", "utf8")).version}.tgz`));
  return () => rmSync(folder, { recursive: true, force: true });
}
