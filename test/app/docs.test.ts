import { execFile } from "node:child_process";
import { existsSync, globSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { examples, GIVEN, IMPORTS } from "./examples/pages.ts";

const pages = ["README.md", ...globSync("docs/*.md")];

test("every link between pages leads somewhere", () => {
  const anchorsOf = (page) =>
    [...readFileSync(page, "utf8").matchAll(/^#+ (.+)$/gm)].map(([, title]) =>
      title
        .toLowerCase()
        .replace(/[^\w -]/g, "")
        .replaceAll(" ", "-"),
    );
  for (const page of pages) {
    for (const [link, path, anchor] of readFileSync(page, "utf8").matchAll(/\]\(([^):#]*)(?:#([^)]+))?\)/g)) {
      const target = path ? join(dirname(page), path) : page;
      expect(existsSync(target) && (!anchor || anchorsOf(target).includes(anchor)), `${page}: ${link}`).toBe(true);
    }
  }
});

test("the examples for tasks type-check, given the reader's own functions", async () => {
  const folder = ".cache/examples";
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(folder, { recursive: true });
  for (const [index, { code }] of examples.entries()) writeFileSync(join(folder, `${index}.ts`), `${IMPORTS}\n${code}`);
  const config = {
    extends: "../../tsconfig.json",
    include: [".", "../../src/sql.d.ts", `../../${GIVEN}`],
    exclude: [],
  };
  writeFileSync(join(folder, "tsconfig.json"), JSON.stringify(config));

  expect(examples.length).toBeGreaterThan(12);
  const checking = promisify(execFile)("node_modules/.bin/tsc", ["-p", folder]);
  expect(
    await checking.then(
      () => "",
      (error) => error.stdout,
    ),
  ).toBe("");
});
