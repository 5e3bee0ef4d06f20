import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { chromium } from "playwright-core";
import { afterAll, afterEach, beforeAll, describe, expect, test, vi } from "vitest";
import { SECRET } from "../harness/app.ts";
import { findChromium } from "../harness/chromium.ts";
import { freePort } from "../harness/runtime.ts";
import { callTool, gate, World } from "../harness/world.ts";

/** What `npm start` runs, with state and settings of its own. */
class DevServer {
  #folder = mkdtempSync(join(tmpdir(), "stint-dev-"));
  #child;

  constructor(settings) {
    const lines = Object.entries({ STINT_SECRET_KEY: SECRET, ...settings }).map((pair) => pair.join("="));
    writeFileSync(join(this.#folder, "settings"), lines.join("\n"));
  }

  async start() {
    this.port ??= await freePort();
    const args = ["--ip", "127.0.0.1", "--port", this.port, "--inspector-port", await freePort()];
    const files = ["--persist-to", this.#folder, `--env-file=${join(this.#folder, "settings")}`];
    const env = { ...process.env, TMPDIR: this.#folder, WRANGLER_REGISTRY_PATH: join(this.#folder, "registry") };
    this.#child = spawn(process.execPath, ["scripts/start.ts", ...args, ...files], { detached: true, env });
    let output = "";
    for (const stream of [this.#child.stdout, this.#child.stderr]) {
      stream.on("data", (text) => {
        output += text;
      });
    }
    await vi.waitFor(() => expect(output).toMatch(/Open http\S+ to chat/), { timeout: 90_000 });
    this.url = output.match(/Open (\S+)/)[1];
    return this;
  }

  async kill() {
    process.kill(-this.#child.pid, "SIGKILL");
    await once(this.#child, "close");
  }

  async stop() {
    await this.kill();
    rmSync(this.#folder, { recursive: true, force: true, maxRetries: 5 });
  }
}

const executablePath = findChromium();

test.runIf(process.env.CI)("CI has a browser", () =>
  expect(executablePath, "Install Chromium, or set CHROMIUM_PATH").toBeDefined(),
);

describe.skipIf(!executablePath)("the reference app, under wrangler dev, in Chromium", { timeout: 240_000 }, () => {
  let browser;
  let server;
  let pageErrors;
  beforeAll(async () => {
    browser = await chromium.launch({ executablePath, args: ["--disable-quic"] });
  });
  afterEach(async () => {
    await server.stop();
    expect(pageErrors).toEqual([]);
  });
  afterAll(() => browser.close());

  async function open(settings) {
    pageErrors = [];
    server = new DevServer(settings);
    await server.start();
    const page = await browser.newPage();
    page.setDefaultTimeout(90_000);
    page.on("pageerror", (error) => pageErrors.push(error.message));
    await page.goto(server.url);
    const say = async (text) => {
      await page.getByRole("textbox", { name: "Message" }).fill(text);
      await page.getByRole("button", { name: "Send" }).click();
    };
    const trace = async () => {
      const url = `${server.url}/v1/chats/${new URL(page.url()).searchParams.get("chat")}/trace`;
      return (await (await fetch(url, { headers: { authorization: `Bearer ${SECRET}` } })).json()).data;
    };
    return {
      page,
      say,
      trace,
      sees: (text) => page.getByText(text).waitFor(),
      press: (name) => page.getByRole("button", { name }).click(),
    };
  }

  test("a person chats, reloads in mid-stream, approves, and sees the answer though the server is killed", async () => {
    const world = await new World().start();
    const [speaking, answering] = [gate(), gate()];
    world.script(
      "scripted",
      ["I can ", speaking, "refund that.", callTool("refund", { orderId: "1042", amount: 48 })],
      ["A draft that is lost", answering],
      ["Your refund is on its way."],
    );
    const { page, say, sees, press, trace } = await open({ OPENAI_COMPATIBLE_URL: world.url, MODEL: "scripted" });
    await sees("OpenAI-compatible · scripted");

    await say("<b>Refund</b> order 1042");
    await sees("I can");
    await page.reload();
    await sees("<b>Refund</b> order 1042");
    await sees("I can");
    speaking.open();
    await sees("I can refund that.");

    await press("Approve");
    await sees("A draft that is lost");
    await server.kill();
    await sees("Reconnecting");
    await server.start();
    await sees("Your refund is on its way.");

    expect(await page.getByRole("article", { name: "Support" }).locator("> p").allTextContents()).toEqual([
      "I can refund that.",
      "Your refund is on its way.",
    ]);
    await expect.poll(async () => (await trace())[0].status).toBe("ok");
    expect((await trace()).filter(({ kind }) => kind === "tool")).toMatchObject([{ name: "refund", status: "ok" }]);
    world.stop();
  });

  test("with no provider, the labelled offline model refunds and researches, and the digest fires by itself", async () => {
    const { page, say, sees, press, trace } = await open({});
    await sees("Offline scripted model");
    await press("Please refund order 1042");
    await press("Deny");
    await sees("I have not refunded anything.");
    await say("I do want a refund of 1042");
    await press("Approve");
    await sees(/Your receipt is R-\w+/);
    await press("Research the returns policy");
    await sees(/Here is what I found.*60 days/);
    await expect.poll(async () => (await trace()).map(({ kind, name }) => `${kind} ${name}`)).toContain("run research");

    // Another browser cannot open this one's chat.
    const stranger = await browser.newPage();
    await stranger.goto(page.url());
    await stranger.getByText("This chat could not be opened").waitFor();

    // On the real clock, at the next whole minute: the reference app has no test hooks.
    await sees(/Scheduled digest at/);
  });
});
