// Lints everything, and type-checks the source: the package and Workers, then what has the DOM's types instead.
import { spawnSync } from "node:child_process";

const projects = ["tsconfig.json", "tsconfig.browser.json", "src/cli", "src/dashboard/web", "workers/support/page"];

for (const command of ["biome check --error-on-warnings .", ...projects.map((project) => `tsc -p ${project}`)]) {
  console.log(`> ${command}`);
  if (spawnSync(command, { shell: true, stdio: "inherit" }).status !== 0) process.exit(1);
}
