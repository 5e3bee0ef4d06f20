import { describe, expect, test } from "vitest";
import { userMessage } from "../harness/stock-client.ts";
import { promptApp } from "./app.ts";

const { app, define } = promptApp("resolving");
const pass = (plus) => app.post("/test/freeze", { plus });
const settings = (change = {}) => app.post("/test/settings", change);
const link = (prompt, version) => ({ "gen_ai.prompt.name": prompt.id, "gen_ai.prompt.version": version });

/** A chat, and a turn of it that gives what the model was asked. */
async function chatWith(prompt) {
  const chat = await app.chat([]);
  const clientData = { id: prompt?.id, scope: chat.id };
  const turn = async () => {
    expect((await chat.send({ messages: [userMessage(chat.id)], clientData })).body).toContain("Hello.");
    return chat.effects("model").at(-1);
  };
  return { ...chat, turn };
}

describe("the cache", () => {
  test("a warm turn calls no other object for its prompt, and writes one row", async () => {
    const prompt = await define();
    const chat = await chatWith(prompt);
    await pass(10_000); // what the isolate's first request learnt is too old
    await chat.turn();
    expect(await app.probe(chat.address, "called")).toContain(`prompts/${prompt.id}`);
    const { calls } = await settings();
    await pass(4999);
    await chat.turn();
    expect(await settings()).toMatchObject({ calls });
    expect(await app.probe(chat.address, "called")).not.toContain(`prompts/${prompt.id}`);

    const run = await app.trigger("child", { id: prompt.id });
    await run.finished();
    expect(await app.probe(run.address, "sql", "SELECT kind, attempts FROM entries")).toEqual([
      { kind: "verdict", attempts: 0 },
    ]);
  });

  test("in steady use it is refreshed without being waited for", async () => {
    const prompt = await define();
    const chat = await chatWith(prompt);
    await pass(0);
    await chat.turn();
    await prompt.elsewhere("New");
    await pass(5000);
    expect(await chat.turn()).toMatchObject({ system: "You help Ada." });
    await expect.poll(async () => (await prompt.resolve()).text).toBe("New");

    await settings({ mode: "hanging" });
    await pass(9999);
    expect(await chat.turn()).toMatchObject({ system: "New" });
    await app.post("/test/give-up", {});
  });

  test.each([10_000, 3_600_000])("an isolate that was idle for %i ms serves an override at once", async (idle) => {
    const prompt = await define();
    await pass(0);
    await prompt.resolve();
    await prompt.elsewhere("New");
    await pass(idle);
    expect(await prompt.resolve()).toMatchObject({ text: "New", version: 2 });
  });

  test("a refresh whose request ended does not stretch the 10 s", async () => {
    const prompt = await define();
    await pass(0);
    await prompt.resolve();
    await prompt.elsewhere("New");
    const { calls } = await settings({ mode: "hanging" });
    await pass(9000);
    expect(await prompt.resolve()).toMatchObject({ version: 1 });
    await expect.poll(settings).toMatchObject({ calls: calls + 1 });
    await settings({ mode: "up" });
    await pass(1000);
    expect(await prompt.resolve()).toMatchObject({ version: 2 });
  });

  test.each(["failing", "hanging"])("with settings %s, the last known version serves", async (mode) => {
    const prompt = await define();
    await prompt.override({ content: "Known" });
    const { calls } = await settings({ mode });
    await pass(60_000);
    const resolving = prompt.resolve();
    await expect.poll(settings).toMatchObject({ calls: calls + 1 });
    await app.post("/test/give-up", {});
    expect(await resolving).toMatchObject({ text: "Known", version: 2 });
    expect(await prompt.run("child")).toMatchObject({ text: "Known" });
    expect(await settings({ mode: "up" })).toMatchObject({ calls: calls + 1 });

    await prompt.elsewhere("Recovered");
    await pass(10_000);
    expect(await prompt.resolve()).toMatchObject({ text: "Recovered" });
  });

  test("with settings down and nothing known, the code's serves", async () => {
    const prompt = await define();
    await prompt.override({ content: "Unknown" });
    await prompt.isolate();
    await settings({ mode: "failing" });
    expect(await prompt.run("child")).toMatchObject({ text: "You help Ada.", version: 0 });
  });
});

describe("a percentage", () => {
  test("holds for a run, its steps and its subtasks", async () => {
    const prompt = await define();
    await prompt.override({ content: "New", percentage: 50 });
    const seen = [];
    while (seen.length < 8 || new Set(seen).size < 2) {
      const versions = (await prompt.run("family")).map(({ version }) => version);
      expect(versions).toEqual([versions[0], versions[0], versions[0]]);
      seen.push(versions[0]);
    }
  });

  test("holds for a chat and its sub-agents, and raising it keeps those who are in", async () => {
    const prompt = await define();
    await prompt.override({ content: "New", percentage: 40 });
    const chats = { New: [], "You help Ada.": [] };
    while (Object.values(chats).some(({ length }) => length < 3)) {
      const chat = await chatWith(prompt);
      chat.plan("model", { result: { toolName: "helper" } });
      const { system } = await chat.turn();
      expect(app.world.effects(`${chat.id}/helper`)).toMatchObject([{ system }]);
      chats[system].push(chat);
    }
    for (const chat of chats["You help Ada."]) expect(await chat.turn()).toMatchObject({ system: "You help Ada." });
    expect(await prompt.override({ percentage: 41 })).toMatchObject({ version: 2, percentage: 41 });
    for (const chat of chats.New) expect(await chat.turn()).toMatchObject({ system: "New" });
    await prompt.override({ percentage: 0 });
    expect(await chats.New[0].turn()).toMatchObject({ system: "You help Ada." });
  });

  test("gives way to a trial's pinned version", async () => {
    const prompt = await define();
    await prompt.override({ content: "Second" });
    await prompt.override({ content: "Third" });
    expect(await prompt.run("trial", { version: 2 })).toMatchObject([{ text: "Second" }, { text: "You help Ada." }]);
    expect(await prompt.run("trial", { version: 9 })).toMatchObject({ message: expect.stringMatching(/no version 9/) });
  });

  test("gives way to it even through an outage", async () => {
    const prompt = await define();
    await prompt.override({ content: "Second" });
    await prompt.remove();
    await pass(0); // so that its retries wait for the test
    const { calls } = await settings({ mode: "failing" });
    const run = await app.trigger("trial", { id: prompt.id, version: 2 });
    await expect.poll(async () => (await settings()).calls).toBeGreaterThan(calls);
    await settings({ mode: "up" });
    await app.post("/test/freeze", {});
    await app.advance(5000, run.address);
    expect((await run.finished()).output).toMatchObject([{ text: "Second" }, { version: 1 }]);
  });
});

describe("variables", () => {
  test.each([{}, { fields: ["name"] }])("a missing one is an error that names it: %j", async (code) => {
    const prompt = await define(code);
    const message = expect.stringMatching(/variable "name"|Fix name:/);
    expect(await prompt.resolve({})).toEqual({ code: "invalid_variables", message });
    expect(await prompt.run("fill", { variables: {} })).toMatchObject({ message });
  });

  test("a call that lacks one that only the override needs gets the code's version", async () => {
    const prompt = await define({ fields: ["name", "team?"] });
    await prompt.override({ content: "{{name}} of {{team}}" });
    expect(await prompt.resolve({ name: "Ada", team: "QA" })).toMatchObject({ version: 2, text: "Ada of QA" });
    expect(await prompt.resolve({ name: "Ada" })).toMatchObject({ version: 1, text: "You help Ada." });
  });
});

describe("withPrompt", () => {
  const code = { settings: { temperature: 0.5, maxOutputTokens: 99 } };
  const asked = { modelId: "small", system: "You help Ada.", temperature: 0.5, maxOutputTokens: 99 };
  const modelSpans = async (of) => (await of.spans()).filter(({ kind }) => kind === "llm");

  async function calls(task, prompt, payload) {
    const scope = crypto.randomUUID();
    app.world.plan(scope, "model", { result: { toolName: "plain" } }, { result: { toolName: "yielding" } });
    const run = await app.trigger(task, { id: prompt.id, ...payload }, scope);
    expect(await run.finished()).toMatchObject({ output: "Hello." });
    return run;
  }

  test("in an agent, it supplies the call and links its span", async () => {
    const prompt = await define(code);
    const chat = await chatWith(prompt);
    expect(await chat.turn()).toMatchObject(asked);
    await prompt.override({ model: "test:large", settings: { temperature: 0 } });
    expect(await chat.turn()).toMatchObject({ ...asked, modelId: "large", temperature: 0 });
    await expect
      .poll(() => modelSpans(chat))
      .toMatchObject([{ attributes: link(prompt, 1) }, { attributes: link(prompt, 2) }]);
  });

  test.each([
    ["calls", false],
    ["calls", true],
    ["calls-in-step", false],
    ["calls-in-step", true],
  ])("in the task %s, only that call's spans are linked. Streaming: %s", async (task, streaming) => {
    const prompt = await define(code);
    const run = await calls(task, prompt, { streaming });
    expect(run.effects("model")).toMatchObject([asked, asked, asked]);
    await expect.poll(async () => (await run.spans()).find(({ kind }) => kind === "run")?.status).toBe("ok");
    const linked = (await modelSpans(run)).map(
      ({ name, attributes }) => `${name} ${attributes["gen_ai.prompt.version"]}`,
    );
    expect(linked.sort()).toEqual([...Array(4).fill("large undefined"), ...Array(3).fill("small 1")]);
  });

  test.each(["instructions", "system"])("explicit options win, such as %s", async (name) => {
    const options = { [name]: "Mine", model: "test:large", temperature: 0 };
    const run = await calls("calls", await define(code), { options });
    expect(run.effects("model")[0]).toMatchObject({
      modelId: "large",
      system: "Mine",
      temperature: 0,
      maxOutputTokens: 99,
    });
  });

  test("without it, a model's name still goes through the registry", async () => {
    await define();
    expect(await (await chatWith()).turn()).toMatchObject({ modelId: "small" });
  });
});
