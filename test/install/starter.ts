import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { DevServer } from "../harness/dev-server.ts";
import { freePort } from "../harness/runtime.ts";
import { run, writerIn } from "./shell.ts";

/** Runs `check` while the project's `wrangler dev` is up, on a port that the `stint` command will find. */
export async function whileServing(project, check) {
  const server = Object.assign(new DevServer({ project }), { port: await freePort() });
  const config = JSON.parse(readFileSync(join(project, "wrangler.jsonc"), "utf8"));
  writerIn(project)("wrangler.jsonc", JSON.stringify({ ...config, dev: { ip: "127.0.0.1", port: server.port } }));
  await server.start();
  try {
    await check(server);
  } finally {
    await server.stop();
  }
}

/** The starter's agent answers, with an approval and a subtask, and the doctor finds nothing. */
export async function expectStarterWorks(project) {
  const said = await run(project, "node_modules/.bin/stint chat assistant", "Remind me to stretch\nyes\n");
  expect(said).toMatch(/^I will, once you approve.\n.*stretch.*\n.*sentAt.*\nI have sent your reminder.\n$/);
  expect(await run(project, "node_modules/.bin/stint doctor")).toContain("All is well.");
}
