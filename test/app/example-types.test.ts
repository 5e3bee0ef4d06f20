import { execFile } from "node:child_process";
import { globSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import * as stint from "../../src/index.ts";
import { examplesOn } from "./examples/pages.ts";

/** These are checked against the packed package, in test/install and test/client/package.test.ts. */
const ELSEWHERE = ["testing", "client", "react", "vite"];

/** An example may leave out its imports from "stint", and the few others that every page would repeat. */
const AMBIENT = { stint: Object.keys(stint), ai: ["isStepCount", "tool", "ToolLoopAgent"], zod: ["z"] };

function withImports(code) {
  const isFree = (name) => !new RegExp(`^(import|const) [^=;]*\\b${name}\\b`, "m").test(code);
  const imports = Object.entries(AMBIENT).map(([from, names]) => `import { ${names.filter(isFree)} } from "${from}";`);
  return `${imports.join(" ")} ${code}`;
}

test("every example type-checks, given the reader's own functions", async () => {
  const folder = ".cache/examples";
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(folder, { recursive: true });
  const names = globSync("docs/*/*.md").map((page) => basename(page, ".md"));
  const examples = names.filter((name) => !ELSEWHERE.includes(name)).flatMap(examplesOn);
  for (const { name, code } of examples)
    writeFileSync(join(folder, `${name.replace(/\W+/g, "-")}.ts`), withImports(code));
  const include = [".", "../../src/*.d.ts", "../../test/app/examples/*.d.ts"];
  writeFileSync(
    join(folder, "tsconfig.json"),
    JSON.stringify({ extends: "../../tsconfig.json", include, exclude: [] }),
  );

  expect(examples.length).toBeGreaterThan(40);
  const { stdout } = await promisify(execFile)("node_modules/.bin/tsc", ["-p", folder]).catch((error) => error);
  expect(stdout).toBe("");
});
