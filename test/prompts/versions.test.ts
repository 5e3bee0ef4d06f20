import { describe, expect, test } from "vitest";
import { createClient } from "../../src/client/index.ts";
import { SECRET } from "../harness/app.ts";
import { gate } from "../harness/world.ts";
import { promptApp } from "./app.ts";

const { app, define } = promptApp("versions");
const NEW = { content: "You serve {{name}}." };
const summary = (changes) => changes.map(({ action, version }) => `${action} ${version}`).reverse();

describe("deploys", () => {
  test("a changed prompt gets a version, and an unchanged or an earlier one does not", async () => {
    const prompt = await define({ settings: { temperature: 1, providerOptions: { test: { a: 1, b: 2 } } } });
    await app.post("/test/record", {});
    await prompt.isolate(NEW);
    expect(await prompt.resolve()).toEqual({
      id: prompt.id,
      version: 2,
      text: "You serve Ada.",
      model: "test:small",
      settings: {},
    });
    await prompt.isolate({ ...NEW, description: "Reworded" });
    expect(await prompt.resolve()).toMatchObject({ version: 2 });
    await prompt.isolate({ ...NEW, model: "test:large" });
    expect(await prompt.resolve()).toMatchObject({ version: 3 });
    await prompt.deploy({ settings: { providerOptions: { test: { b: 2, a: 1 } }, temperature: 1 } });
    expect(await prompt.resolve()).toMatchObject({ version: 1, text: "You help Ada." });
    expect(await prompt.versions()).toHaveLength(3);
  });

  test("in a rollout each side serves its own, and neither writes again", async () => {
    const prompt = await define();
    const rollOut = async () => {
      await prompt.isolate({}, { upload: 1 });
      expect(await prompt.resolve()).toMatchObject({ text: "You help Ada." });
      await prompt.isolate(NEW, { upload: 2 });
      expect(await prompt.resolve()).toMatchObject({ text: "You serve Ada." });
      return (await app.probe(prompt.address, "inspect")).rowsWritten;
    };
    const first = await rollOut();
    expect(await rollOut()).toBe(first);

    await prompt.isolate({}, { upload: 3 });
    expect(summary(await prompt.history())).toEqual(["deployed 1", "deployed 2", "deployed 1"]);
    expect((await prompt.history())[0]).toMatchObject({ deployment: "upload-3" });
    expect(await app.probe(prompt.address, "inspect")).toMatchObject({ alarmInMs: null });
  });

  test("a run keeps its version through an override, a kill and a deploy", async () => {
    const prompt = await define();
    const [scope, paused] = [crypto.randomUUID(), gate()];
    app.world.plan(scope, "pause", paused);
    const run = await app.trigger("twice", { id: prompt.id }, scope);
    await paused.reached;
    await prompt.override({ content: "Be brief with {{name}}.", actor: "sam" });
    await prompt.deploy(NEW);
    await app.advance(5000, run.address);
    expect((await run.finished()).output).toMatchObject({
      before: { version: 1, text: "You help Ada." },
      after: { version: 2, text: "Be brief with Ada." },
    });
    expect(run.effects("pause")).toHaveLength(2);
    expect(await prompt.read()).toMatchObject({ code: { version: 3 }, override: { version: 2, actor: "sam" } });
  });

  test("a run that overrides a prompt does not do so again when it is replayed", async () => {
    const prompt = await define();
    const run = await app.trigger("edit", { id: prompt.id });
    await run.until("WAITING");
    await prompt.remove();
    await prompt.deploy();
    await app.advance(3_600_000, run.address);
    expect(await run.finished()).toMatchObject({ output: 2 });
    expect(summary(await prompt.history())).toEqual(["deployed 1", "overridden 2", "removed 2"]);
  });

  test("what an override leaves alone follows the code", async () => {
    const prompt = await define({ settings: { temperature: 1, seed: 1 } });
    await prompt.override({ model: "test:large", settings: { temperature: null, topK: 5 } });
    expect((await prompt.resolve()).settings).toEqual({ seed: 1, topK: 5 });
    await prompt.isolate(NEW);
    expect(await prompt.resolve()).toMatchObject({ version: 4, text: "You serve Ada.", model: "test:large" });
    expect((await prompt.read()).override.fields).toEqual(["model", "settings"]);
    expect(summary(await prompt.history())).toEqual(["deployed 1", "overridden 2", "deployed 3", "reapplied 4"]);
  });

  test.each([
    ["a variable", { content: "Hello {{name}} of {{team}}." }, /unknown variable "team"/],
    ["a model", { model: "test:large" }, /no model "test:large"/],
  ])("an override is ignored once a deploy takes away %s that it needs", async (_, override, problem) => {
    const prompt = await define({ fields: ["name", "team"] });
    await prompt.override(override);
    await prompt.isolate({ fields: ["name"] }, { models: ["small"] });
    expect(await prompt.resolve()).toMatchObject({ version: 1, text: "You help Ada.", model: "test:small" });
    expect((await prompt.read()).override.problem).toMatch(problem);
    expect((await prompt.put({ version: 2 })).body.error.message).toMatch(problem);
  });
});

describe("overrides", () => {
  test("are versions with an author, and can be rolled back and removed", async () => {
    const prompt = await define();
    const first = { content: "A {{name}}", actor: "sam", reason: "Shorter" };
    expect(await prompt.override(first)).toMatchObject({ ...first, version: 2, percentage: 100, problem: null });
    await prompt.override(first);
    await prompt.override({ content: "B {{name}}" });
    expect(await prompt.resolve()).toMatchObject({ version: 3, text: "B Ada" });
    await prompt.override({ version: 2, reason: "B was worse" });
    expect(await prompt.resolve()).toMatchObject({ version: 2, text: "A Ada" });
    await prompt.override({ version: 1 });
    await prompt.isolate(NEW);
    expect(await prompt.resolve()).toMatchObject({ version: 1, text: "You help Ada." });
    expect(await prompt.remove({ actor: "kim", reason: "Done" })).toMatchObject({ override: null });
    await prompt.remove();
    expect(await prompt.resolve()).toMatchObject({ version: 4, text: "You serve Ada." });

    expect((await prompt.history()).reverse()).toMatchObject([
      { action: "deployed", version: 1, actor: null },
      { action: "overridden", version: 2, actor: "sam", reason: "Shorter", percentage: 100 },
      { action: "overridden", version: 3, actor: "operator" },
      { action: "rolled_back", version: 2, reason: "B was worse" },
      { action: "rolled_back", version: 1 },
      { action: "deployed", version: 4 },
      { action: "removed", version: 1, actor: "kim", reason: "Done" },
    ]);
  });

  test("bad ones are refused, and change nothing", async () => {
    const prompt = await define();
    const cases = [
      [{ content: "Hi\n{{name" }, 400, "invalid_template", /line 2\. Unclosed tag/],
      [{ content: "{{nmae}}" }, 400, "invalid_template", /"nmae".*It has: name/],
      [{ content: " \n" }, 400, "invalid_request", /content/],
      [{ content: "x".repeat(100_001) }, 400, "invalid_request", /content.*100000/],
      [{ model: "test:huge" }, 400, "unknown_model", /"test:huge"/],
      [{ model: "nobody:small" }, 400, "unknown_model", /available providers: test/],
      [{ model: "small" }, 400, "unknown_model", /"small"/],
      [{ settings: { temperature: 7 } }, 400, "invalid_request", /settings\.temperature/],
      [{ settings: { maxTokens: 7 } }, 400, "invalid_request", /maxTokens/],
      [{ settings: { providerOptions: { a: { b: "x".repeat(16_000) } } } }, 400, "invalid_request", /16000/],
      [{ content: "Hi", percentage: 101 }, 400, "invalid_request", /percentage/],
      [{ percentage: 5 }, 400, "invalid_request", /no override/],
      [{ reason: "None" }, 400, "invalid_request", /change nothing/],
      [{ version: 1, content: "Hi" }, 400, "invalid_request", /taken whole/],
      [{ version: 9 }, 404, "version_not_found", /no version 9/],
    ];
    for (const [body, status, code, message] of cases) {
      const error = { code, message: expect.stringMatching(message) };
      expect(await prompt.put(body)).toEqual({ status, body: { error } });
      expect(await app.call("override", prompt.id, body)).toEqual(error);
    }
    expect(summary(await prompt.history())).toEqual(["deployed 1"]);
    expect(await app.request("GET", "/v1/prompts/nope")).toMatchObject({
      status: 404,
      body: { error: { code: "unknown_prompt" } },
    });
  });

  test("only the newest thousand versions and changes are kept, and the code's", async () => {
    const prompt = await define();
    await prompt.elsewhere(...Array.from({ length: 1003 }, (_, index) => `Draft ${index}`));
    const kept = "SELECT (SELECT count(*) FROM versions) AS versions, (SELECT count(*) FROM changes) AS changes";
    expect(await app.probe(prompt.address, "sql", kept)).toEqual([{ versions: 1001, changes: 1000 }]);
    expect(await prompt.read()).toMatchObject({ code: { version: 1 }, override: { version: 1004 } });
  });
});

describe("the API", () => {
  test("refuses a public token on every route", async () => {
    const prompt = await define();
    const token = await app.token({ read: { agents: ["support"] }, write: { agents: ["support"] } }, { subject: "a" });
    const { paths } = await app.get("/v1/openapi.json");
    const routes = Object.entries(paths)
      .filter(([path]) => path.startsWith("/v1/prompts"))
      .flatMap(([path, methods]) => Object.keys(methods).map((method) => [method.toUpperCase(), path]));
    expect(routes).toHaveLength(9);
    for (const [method, path] of routes) {
      const url = path.replace("{id}", prompt.id).replace("{version}", "1");
      expect((await app.request(method, url, { token })).status, path).toBe(403);
    }
  });

  test.each([
    ["the client", () => createClient({ baseUrl: app.url, token: SECRET }).prompts],
    ["the process", () => new Proxy({}, { get: (_, method) => app.call.bind(app, method) })],
  ])("is the same in %s", async (_, connect) => {
    const api = connect();
    const [id, other] = [`a${crypto.randomUUID()}`, `b${crypto.randomUUID()}`];
    await app.post("/test/isolate", { code: { [other]: {}, [id]: { description: "Helps" } } });
    const pagesOf = async (list) => {
      const first = await list({ limit: 1 });
      const second = await list({ limit: 1, cursor: first.nextCursor });
      expect(second.nextCursor).toBeNull();
      return [...first.data, ...second.data];
    };
    const variables = { name: "Ada" };

    expect(await pagesOf(api.list)).toMatchObject([{ id, description: "Helps", variables: ["name"] }, { id: other }]);
    expect(await api.preview(id, { variables, content: "Try {{name}}" })).toMatchObject({
      text: "Try Ada",
      version: null,
    });
    await api.override(id, { content: "Hi {{name}}", percentage: 1 });
    expect(await api.preview(id, { variables })).toMatchObject({ text: "Hi Ada", version: 2, model: "test:small" });
    expect(await api.preview(id, { variables, version: 1 })).toMatchObject({ text: "You help Ada." });
    expect(await api.retrieve(id)).toMatchObject({ override: { version: 2, percentage: 1 } });
    expect(await api.version(id, 1)).toMatchObject({ source: "code", content: "You help {{name}}." });
    expect(await pagesOf((query) => api.versions(id, query))).toMatchObject([
      { content: "Hi {{name}}" },
      { version: 1 },
    ]);
    expect(summary(await pagesOf((query) => api.history(id, query)))).toEqual(["deployed 1", "overridden 2"]);
    expect(await api.removeOverride(id, { reason: "Done" })).toMatchObject({ override: null });
    expect((await api.history(id)).data[0]).toMatchObject({ action: "removed", reason: "Done" });
  });
});
