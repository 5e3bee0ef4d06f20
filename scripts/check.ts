// Lints everything, and type-checks the source: the package and Workers, then the page, which has the DOM's types.
import { spawnSync } from "node:child_process";

for (const command of ["biome check --error-on-warnings .", "tsc -p tsconfig.json", "tsc -p workers/support/page"]) {
  console.log(`> ${command}`);
  if (spawnSync(command, { shell: true, stdio: "inherit" }).status !== 0) process.exit(1);
}
