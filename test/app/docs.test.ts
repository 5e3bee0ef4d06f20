import { execFile } from "node:child_process";
import { existsSync, globSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { examples, examplesOn, GIVEN, IMPORTS } from "./examples/pages.ts";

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

const GIVEN_FOR_CHATS = `import type { UIMessage } from "ai"; import type { Agent, TranscriptStorage } from "stint";
  declare global {
    const chatId: string, messageId: string, messages: UIMessage[], user: { id: string }, support: Agent;
    const lookupOrder: import("ai").Tool, myStorage: TranscriptStorage;
    function bill(who: string | null, tokens: number, key: string): void;
    function importPage(page: number): void;
    namespace Cloudflare { interface Env { DB: D1Database; OIDC_CLIENT_SECRET: string } }
  }`;
/** Of a chat's examples, those for the server that are whole statements. */
const chatExamples = ["chat", "sessions", "history", "sub-agents", "access", "audit", "single-sign-on"]
  .flatMap(examplesOn)
  .filter(({ name }) => !/^chat: (Clients|Approvals)/.test(name))
  .map(({ code }) => ({ code: code.replace(/^import .*createApp.* from "stint";$/m, "") }));

test.each([
  ["tasks", examples, IMPORTS],
  [
    "chats",
    chatExamples,
    `${IMPORTS} import { tool } from "ai"; import { audit, auth, chat, chats, cloudflareAccess, keys, oidc } from "stint";`,
  ],
])("the examples for %s type-check, given the reader's own functions", async (name, examples, imports) => {
  const folder = `.cache/examples-${name}`;
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, "given.ts"), GIVEN_FOR_CHATS);
  for (const [index, { code }] of examples.entries()) writeFileSync(join(folder, `${index}.ts`), `${imports}\n${code}`);
  const config = {
    extends: "../../tsconfig.json",
    include: [".", "../../src/sql.d.ts", `../../${GIVEN}`],
    exclude: [],
  };
  writeFileSync(join(folder, "tsconfig.json"), JSON.stringify(config));

  expect(examples.length).toBeGreaterThan(10);
  const checking = promisify(execFile)("node_modules/.bin/tsc", ["-p", folder]);
  expect(
    await checking.then(
      () => "",
      (error) => error.stdout,
    ),
  ).toBe("");
});
