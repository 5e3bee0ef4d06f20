import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { chat, runs, step, task, wait } from "../../src/index.ts";
import { mockChatAgent, mockTask } from "../../src/testing/index.ts";
import { scriptedModel } from "../../src/testing/scripted-model.ts";

const URL = "https://user:hunter2@hooks.example.com/services/T0/s3cret?key=s3cret";
const notify = async (url = URL) => void (await fetch(url, { method: "POST" }));
let sent, printed;
beforeEach(() => {
  sent = vi.fn(async () => new Response("ok"));
  vi.stubGlobal("fetch", sent);
  printed = vi.spyOn(console, "error").mockImplementation(() => {});
});
afterEach(() => {
  vi.unstubAllGlobals();
  printed.mockRestore();
});

const PLACE = /fetch\(\) to hooks\.example\.com was called outside a step, at notify \(.*bare-io\.test\.ts:\d+:\d+\)/;
const define = (run) => task({ id: "order", run });
const before = define(async (url) => {
  for (const _ of [1, 2]) await notify(url);
  await wait.for("1h");
});
const beside = define(() => Promise.all([wait.for("1h"), notify()]));

test.each([
  ["before a wait", before],
  ["beside a wait", beside],
])("a fetch %s fails the test, which is told where it is", async (_, order) => {
  const app = mockTask(order);
  await expect(app.trigger().then((run) => run.result())).rejects.toThrow(PLACE);
});

test("so does one in an agent", async () => {
  const model = scriptedModel(["Hello."]);
  const run = ({ messages, streamText }) => notify().then(() => streamText({ model, messages }));
  await expect(mockChatAgent(chat.agent({ id: "shop", run })).send("Hi")).rejects.toThrow(PLACE);
});

async function warningsOf(url, env) {
  const app = mockTask(before, { replay: false, env });
  const run = await app.trigger(url);
  await app.crash();
  await run.result();
  await app.advance("5s");
  return (await runs.trace(run.id)).data.filter(({ kind }) => kind === "log");
}

test("the run goes on, and the trace and the console each say so once, with nothing of the URL but its host", async () => {
  const warnings = await warningsOf();
  expect(sent).toHaveBeenCalledTimes(4);
  expect(warnings).toMatchObject([{ name: expect.stringMatching(PLACE), attributes: { level: "warn" } }]);
  expect(printed.mock.calls).toEqual([[expect.stringMatching(PLACE)]]);
  expect(JSON.stringify([warnings, printed.mock.calls])).not.toMatch(/hunter2|s3cret|services/);
});

test("a host that holds one of the Worker's secrets is left out", async () => {
  const [{ name }] = await warningsOf("https://Ab3dEf6hIj9kLm.example.com", { HOOK_TOKEN: "Ab3dEf6hIj9kLm" });
  expect(name).toMatch(/^fetch\(\) was called/);
});

test("a fetch in a step, or after the last durable call, is not reported", async () => {
  const order = define(async () => {
    await step("notify", () => notify());
    await wait.for("1h");
    await notify();
  });
  await (await mockTask(order).trigger()).result();
  expect(printed).not.toHaveBeenCalled();
});
