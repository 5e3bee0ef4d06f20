// docs/getting-started/vite.md, followed to the letter in a new project that has Hono 4. Only the providers' servers are stand-ins.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { appendFileSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "dotenv";
import { chromium } from "playwright-core";
import { afterAll, afterEach, beforeAll, describe, expect, inject, test, vi } from "vitest";
import { createClient } from "../../src/client/index.ts";
import { folders } from "../cli/command.ts";
import { findChromium } from "../harness/chromium.ts";
import { Providers } from "../harness/providers/server.ts";
import { freePort } from "../harness/runtime.ts";
import { callTool, gate, httpError } from "../harness/world.ts";
import { outline } from "../traces/app.ts";
import { codeIn, env, filesIn, run, writerIn } from "./shell.ts";

const executablePath = findChromium();
const parent = folders()();
const project = join(parent, "my-app");
const providers = new Providers();
const [INSTALL, SET_UP, DEPLOY] = codeIn("docs/getting-started/vite.md", "sh").map((lines) =>
  lines.trim().replaceAll("\n", " && "),
);

/** `npm run dev` or `npm run preview`, in a process group of its own. */
class Vite {
  output = "";
  #child;

  async start(script, port) {
    const from = this.output.length;
    const args = ["run", script, "--", "--port", port, "--strictPort", "--host", "127.0.0.1"];
    const registry = { MINIFLARE_REGISTRY_PATH: join(parent, "registry"), TMPDIR: parent };
    this.#child = spawn("npm", args, { cwd: project, detached: true, env: { ...env, ...registry } });
    for (const stream of [this.#child.stdout, this.#child.stderr]) {
      stream.on("data", (text) => {
        this.output += text;
      });
    }
    await vi.waitFor(() => expect(this.output.slice(from)).toContain("Local:"), { timeout: 180_000 });
    return `http://127.0.0.1:${port}`;
  }

  async kill() {
    if (!this.#child) return;
    const closed = once(this.#child, "close");
    process.kill(-this.#child.pid, "SIGKILL");
    this.#child = undefined;
    await closed;
  }
}

describe.skipIf(!executablePath)("a Vite, React and Hono 4 project, made by the docs", () => {
  const vite = new Vite();
  let browser;
  let secret;

  beforeAll(async () => {
    await providers.start();
    browser = await chromium.launch({ executablePath, args: ["--disable-quic"] });
    await run(parent, INSTALL.replace(/\S+\.tgz/, inject("tarball")).replace(" hono ", " hono@4 "));
    for (const [path, code] of filesIn("docs/getting-started/vite.md")) writerIn(project)(path, code);
    await run(project, SET_UP);
    for (const name of ["OPENAI", "ANTHROPIC"]) {
      const lines = `${name}_API_KEY=sk-stand-in-0123456789\n${name}_BASE_URL=${providers.url}/${name}\n`;
      appendFileSync(join(project, ".dev.vars"), lines);
    }
    secret = parse(readFileSync(join(project, ".dev.vars"))).STINT_SECRET_KEY;
  });
  afterEach(() => vite.kill());
  afterAll(async () => {
    providers.stop();
    await browser?.close();
  });

  test("chats with a tool, an approval, a subtask and a fallback across a kill, runs its cron job, and traces them", async () => {
    const reminder = { text: "stretch", seconds: 5 };
    providers.script("OPENAI", [
      [callTool("clock", {})],
      ["I will, once you approve.", callTool("remind", reminder)],
      [gate()], // so that the reply cannot end before the kill
    ]);
    const fallbackPrompts = providers.script("ANTHROPIC", [["Time to stretch!"]]);
    const port = await freePort();
    const url = await vite.start("dev", port);
    const stint = createClient({ baseUrl: `${url}/stint`, token: secret });
    const page = await browser.newPage();
    page.setDefaultTimeout(120_000);
    const pageErrors = [];
    page.on("pageerror", (error) => pageErrors.push(error.message));
    const picture = (name) => page.screenshot({ path: `.cache/screenshots/vite-${name}.png` });

    await page.goto(url);
    await page.getByLabel("Message").fill("Remind me to stretch in 5 seconds");
    await page.getByRole("button", { name: "Send" }).click();
    await page.getByText("clock: output-available").waitFor();
    await page.getByRole("button", { name: "Approve" }).waitFor();
    await picture("approval");
    await page.getByRole("button", { name: "Approve" }).click();
    const statuses = async (task) => (await stint.runs.list({ task })).data.map(({ status }) => status);
    await expect.poll(() => statuses("remind")).toHaveLength(1);
    await vite.kill();
    providers.scope("OPENAI").replies = [httpError(503)];
    await vite.start("dev", port);

    await page.getByText("Time to stretch!").waitFor();
    await picture("reply");
    expect(fallbackPrompts).toEqual([expect.arrayContaining(['result: {"sent":"stretch"}'])]);
    expect(providers.refusals).toEqual([]);
    await expect.poll(() => statuses("remind")).toEqual(["COMPLETED"]);
    await expect.poll(() => statuses("heartbeat")).toContain("COMPLETED");
    const trace = async () => (await stint.chats.trace("first")).data;
    await expect.poll(async () => (await trace())[0].status).toBe("ok");
    const lines = outline(await trace());
    expect(lines.slice(0, 7)).toEqual([
      "turn assistant ok",
      "  llm ok",
      "  tool clock ok",
      "  llm ok",
      "  approval remind ok",
      "  subtask remind ok",
      "    run remind ok",
    ]);
    expect(lines.slice(-2)).toEqual(["  llm error", "  llm ok"]);
    const [beat] = (await stint.runs.list({ task: "heartbeat", status: "COMPLETED" })).data;
    await expect.poll(async () => outline((await stint.runs.trace(beat.id)).data)).toContain("  step beat ok");

    await page.goto(`${url}/stint/dashboard/sessions/first`);
    await page.getByLabel(/key/i).fill(secret);
    await page.getByRole("button", { name: "Sign in" }).click();
    await page.getByText("Time to stretch!").first().waitFor();
    await picture("dashboard");

    expect(await (await fetch(`${url}/api/hello`)).json()).toEqual({ hello: "world" });
    expect(await run(project, `npx --no stint doctor --url ${url}/stint`)).toContain("All is well.");
    expect(pageErrors).toEqual([]);
    expect(vite.output).not.toMatch(/error/i);
  });

  test("type-checks, builds and would deploy, and what it built runs tasks and lets no stranger in", async () => {
    expect(await run(project, `${DEPLOY} --dry-run`)).toContain("STINT_QUEUE");
    const url = await vite.start("preview", await freePort());
    const trigger = `npx --no stint trigger remind '{"text":"built","seconds":0.1}' --wait --url ${url}/stint`;
    expect(JSON.parse(await run(project, trigger))).toEqual({ sent: "built" });
    expect((await fetch(`${url}/stint/v1/chats`)).status).toBe(401);
  });
});
