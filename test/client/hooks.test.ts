import { build } from "esbuild";
import { chromium } from "playwright-core";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { sharedApp } from "../harness/app.ts";
import { findChromium } from "../harness/chromium.ts";
import { textOf } from "../harness/stock-client.ts";
import { callTool, drop, gate } from "../harness/world.ts";

const executablePath = findChromium();

describe.skipIf(!executablePath)("the hooks, in Chromium under StrictMode", () => {
  const app = sharedApp();
  let browser;
  let content;
  beforeAll(async () => {
    browser = await chromium.launch({ executablePath, args: ["--disable-quic"] });
    const options = {
      bundle: true,
      write: false,
      jsx: "automatic",
      define: { "process.env.NODE_ENV": '"development"' },
    };
    content = (await build({ entryPoints: ["test/client/hooks.fixture.tsx"], ...options })).outputFiles[0].text;
  });
  afterAll(() => browser.close());

  async function open() {
    const page = await browser.newPage();
    const problems = [];
    page.on("pageerror", (error) => problems.push(error.message));
    page.on(
      "console",
      (line) => line.type() === "error" && !/Failed to load|WebSocket/.test(line.text()) && problems.push(line.text()),
    );
    onTestFinished(async () => {
      await page.close();
      expect(problems).toEqual([]);
    });
    // Any answer from the app will do as a page on its origin.
    const load = async () => {
      await page.goto(`${app.url}/v1/`);
      await page.addScriptTag({ content });
    };
    await load();
    const state = () => page.evaluate(() => JSON.parse(window.renders.at(-1)));
    return {
      page,
      load,
      state,
      show: (...args) => page.evaluate((args) => window.show(...args), args),
      call: (name, ...args) => page.evaluate(([name, args]) => window.current[name](...args), [name, args]),
      until: (fields) => expect.poll(state).toMatchObject(fields),
      shows: (...texts) => expect.poll(async () => (await state()).messages.map(textOf)).toEqual(texts),
      calls: (name) => page.evaluate((name) => window.calls.filter((call) => call.name === name), name),
      renders: () => page.evaluate(() => window.renders.map((text) => JSON.parse(text))),
      openSockets: () => page.evaluate(() => window.sockets.filter(({ readyState }) => readyState < 2).length),
    };
  }

  test("a chat keeps one socket, uses the latest options, follows a change of chatId, and lets go on unmounting", async () => {
    const speaking = gate();
    const [first, second] = [await app.chat([["One ", speaking, "two"]]), await app.chat(["Other", "Last"])];
    const options = { agent: "support", tokens: { [first.id]: first.token, [second.id]: second.token } };
    const { page, show, call, shows, until, calls, renders, openSockets } = await open();
    await show("useStintChat", { ...options, chatId: first.id });
    await show("useStintChat", { ...options, chatId: first.id, clientData: { prepare: true } });
    expect(await call("sendMessage", { text: "Hi" })).toBe(true);
    await shows("Hi", "One ");
    expect(first.effects("prepare")).toHaveLength(1);
    expect(await page.evaluate(() => window.sockets.length)).toBe(1);

    await show("useStintChat", { ...options, chatId: second.id });
    await page.evaluate(() => {
      const transfer = new DataTransfer();
      transfer.items.add(new File(["png"], "a.png", { type: "image/png" }));
      return window.current.sendMessage({ text: "Look", files: transfer.files });
    });
    await shows("Look", "Other");
    expect((await second.messages())[0].parts[0]).toMatchObject({ type: "file", filename: "a.png" });
    expect(JSON.stringify((await renders()).filter((render) => render.for === second.id))).not.toContain("One ");
    expect(await openSockets()).toBe(1);

    await show("useStintChat", { ...options, chatId: first.id, label: "latest" });
    await shows("Hi", "One ");
    speaking.open();
    await until({ status: "ready", messages: [{}, { parts: [{}, { text: "One two" }] }] });
    await expect.poll(async () => (await calls("onFinish")).at(-1)).toMatchObject({ label: "latest" });

    // Sent and unmounted in one breath, before there is even a socket.
    await page.evaluate(
      (options) => {
        window.show("useStintChat", options);
        window.current.sendMessage({ text: "Bye" });
        window.show();
      },
      { ...options, chatId: second.id },
    );
    await expect.poll(async () => (await second.messages()).map(textOf)).toEqual(["Look", "Other", "Bye", "Last"]);
    await expect.poll(openSockets).toBe(0);
  });

  test("a new token string reopens a chat that was refused", async () => {
    const chat = await app.chat([]);
    const { show, until } = await open();
    await show("useStintChat", { agent: "support", chatId: chat.id, token: (await app.chat([])).token });
    await until({ connection: "closed", status: "error", error: { code: "forbidden" } });
    await show("useStintChat", { agent: "support", chatId: chat.id, token: chat.token });
    await until({ connection: "open", status: "ready" });
  });

  test("a client's tool is called once, and again only if its tab reloads before answering", async () => {
    const chat = await app.chat([callTool("locate"), "Paris"]);
    const options = { agent: "support", chatId: chat.id, token: chat.token };
    const [{ show, call, calls, load, shows }, other] = [await open(), await open()];
    await show("useStintChat", options);
    await call("sendMessage", { text: "Where?" });
    await expect.poll(() => calls("onToolCall")).toHaveLength(1);
    await other.show("useStintChat", options);
    await other.until({ chat: { status: "waiting" } });
    await load();
    await show("useStintChat", options);
    await expect.poll(() => calls("onToolCall")).toHaveLength(1);
    await call("addToolOutput", { tool: "locate", toolCallId: "call_locate", output: "48N" });
    await shows("Where?", "Paris");
    expect([(await calls("onToolCall")).length, await other.calls("onToolCall")]).toEqual([1, []]);
  });

  test("useTask triggers a run and follows it, and a stream that starts again replaces what it had", async () => {
    const [scope, draft, answer] = [crypto.randomUUID(), gate(), gate()];
    app.world.script(scope, ["A draft", draft, drop], ["The ", answer, "answer"]);
    const { show, call, until, state } = await open();
    const text = async () => (await state()).streams.text?.join("");
    await show("useTask", "writer", { token: await app.token({ write: { tasks: ["writer"] } }) });
    const handle = await call("trigger", { scope, streaming: true });
    await expect.poll(text).toBe("A draft");
    await until({ busy: true, handle, run: { status: "EXECUTING" } });
    draft.open();
    await expect.poll(text).toBe("The ");
    answer.open();
    await until({ busy: false, run: { status: "COMPLETED", output: "The answer" } });
    expect(await text()).toBe("The answer");

    expect(await call("trigger", {}, { priority: 1 })).toBeUndefined();
    await until({ busy: false, error: { code: "forbidden" } });
    expect((await state()).run).toBeUndefined();
  });

  test("useRun waits for an id, never shows one run under another's id, and reports a refusal", async () => {
    const [one, two] = [await app.script([["append", "out", 1]]), await app.script([["append", "out", 2]])];
    const options = { token: await app.token({ read: { runs: [one.id, two.id] } }) };
    const { show, until, renders } = await open();
    await show("useRun", undefined, options);
    for (const [index, { id }] of [one, two].entries()) {
      await show("useRun", id, options);
      await until({ run: { id, status: "COMPLETED" }, streams: { out: [index + 1] } });
    }
    await show("useRun", "run_other", options);
    await until({ error: { code: "forbidden" } });
    expect((await renders()).filter((render) => render.run && render.run.id !== render.for)).toEqual([]);
  });
});
