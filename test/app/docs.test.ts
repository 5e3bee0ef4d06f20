import { execFile } from "node:child_process";
import { existsSync, globSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";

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
  const imports = `import { isStepCount } from "ai"; import { z } from "zod";
    import { createApp, generateText, metadata, queues, type RunEvent, runs, schedules, step, streams, streamText, task, wait } from "stint";`;
  for (const page of ["steps", "tasks", "runs", "queues", "waits", "schedules", "live-runs"].map(
    (name) => `docs/${name}.md`,
  )) {
    for (const [index, [, code]] of [
      ...readFileSync(page, "utf8").matchAll(/```ts\n([^`]*(?:`[^`]+`[^`]*)*?)```/g),
    ].entries()) {
      writeFileSync(join(folder, `${basename(page, ".md")}-${index}.ts`), `${imports}\n${code}`);
    }
  }
  writeFileSync(
    join(folder, "given.d.ts"),
    `type Task<Input, Output = void> = import("stint").Task<Input, Output>;
    declare const model: import("ai").LanguageModel, refund: import("ai").Tool, tenant: { id: string; timezone: string };
    declare const topic: string, text: string, title: string, body: string, video: string, id: string, publicAccessToken: string;
    declare const orderId: string, customerId: string, tenantId: string, page: { id: string }, digest: Task<void>;
    declare const readPage: Task<{ url: string }, string>, sendReceipt: Task<{ orderId: string }>, reindex: Task<object>;
    declare function search(topic: string, options?: object): Promise<string[]>;
    declare const pull: (tenant: string) => void, alert: (text: string, key: string) => void, count: (...labels: string[]) => void;
    declare const importWholeFile: () => void, importInPages: () => void, startRender: (job: object) => void;`,
  );
  const config = { extends: "../../tsconfig.json", include: [".", "../../src/sql.d.ts"], exclude: [] };
  writeFileSync(join(folder, "tsconfig.json"), JSON.stringify(config));

  expect(globSync(`${folder}/*-*.ts`).length).toBeGreaterThan(12);
  const checking = promisify(execFile)("node_modules/.bin/tsc", ["-p", folder]);
  expect(
    await checking.then(
      () => "",
      (error) => error.stdout,
    ),
  ).toBe("");
});
