import { createProviderRegistry, customProvider } from "ai";
import Mustache from "mustache";
import { describe, expect, test, vi } from "vitest";
import { z } from "zod";
import { chat, createApp, generateText, prompts, task, wait } from "../../src/index.ts";
import { mockChatAgent, mockTask, scriptedModel } from "../../src/testing/index.ts";

const idle = task({ id: "idle", run() {} });

function deployed(options) {
  const prompt = prompts.define({ id: "p", ...options });
  mockTask(idle, { prompts: [prompt] });
  return prompt;
}

const fill = async (content, variables) => (await deployed({ content }).resolve(variables)).text;

describe("a template", () => {
  test.each([
    ["{{a}} {{{a}}} {{& a}}", { a: `<b> & "$&"` }, `<b> & "$&" <b> & "$&" <b> & "$&"`],
    ["{{a}}{{#list}}{{.}}{{/list}}", { a: "{{secret}}", list: ["{{=| |=}}"], secret: "no" }, "{{secret}}{{=| |=}}"],
    ["{{a}}|{{b}}|{{c}}|{{d}}|{{e}}", { a: 0, b: false, c: null, d: { x: [1] }, e: 2n }, '0|false||{"x":[1]}|2'],
    ["{{at}}", { at: new Date(0) }, "1970-01-01T00:00:00.000Z"],
    [
      "{{#rows}}\n- {{n}}{{unit}}\n{{/rows}}\n{{rows.length}}",
      { rows: [{ n: 1 }, { n: 2 }], unit: "g" },
      "- 1g\n- 2g\n2",
    ],
    ["{{#vip}}Dear{{/vip}}{{^vip}}Hi{{/vip}} {{user.prénom}}{{! note }}", { user: { prénom: "Zoé" } }, "Hi Zoé"],
    ["{{=<% %>=}}{{literal}} <%a%>", { a: 1 }, "{{literal}} 1"],
  ])("%j", async (content, variables, text) => {
    expect(await fill(content, variables)).toBe(text);
  });

  test("calls no function, and reads no prototype", async () => {
    const lambda = vi.fn(() => "called");
    expect(await fill("[{{#f}}x{{/f}}{{#toString}}x{{/toString}}]", { f: lambda })).toBe("[]");
    for (const name of ["f", "constructor", "__proto__", "a.constructor.name"])
      await expect(fill(`{{${name}}}`, { f: lambda, a: "text" })).rejects.toThrow(`needs the variable "${name}"`);
    expect(lambda).not.toHaveBeenCalled();
  });

  test("has a limit on its text, and on the work that it takes", async () => {
    await expect(fill("{{a}}{{a}}", { a: "x".repeat(500_001) })).rejects.toThrow(/over 1000000 characters/);
    const nested = "{{#a}}".repeat(6) + "{{/a}}".repeat(6);
    await expect(fill(nested, { a: Array(100).fill(1) })).rejects.toThrow(/over 1000000 parts/);
  });

  test("is not left in Mustache's cache", async () => {
    const set = vi.spyOn(Mustache.templateCache, "set");
    await fill("{{a}}", { a: 1 });
    expect(set).not.toHaveBeenCalled();
  });

  test("takes an object, and the defaults of its schema", async () => {
    await expect(fill("Hi", "Ada")).rejects.toThrow(/Pass an object/);
    const prompt = deployed({ content: "{{tone}}", variables: z.object({ tone: z.string().default("warm") }) });
    expect(await prompt.resolve()).toMatchObject({ text: "warm" });
  });
});

describe("an override may use", () => {
  const accepts = (content) =>
    prompts.override("p", { content }).then(
      () => true,
      (error) => error.code !== "invalid_template" && Promise.reject(error),
    );

  test.each([
    ["{{user.name}} {{since}} {{extra.anything}} {{orders.length}} {{orders.0.total}}", true],
    ["{{#orders}}{{total}} for {{user.name}}{{/orders}}{{#user}}{{name}}{{/user}}", true],
    ["{{user.nmae}}", false],
    ["{{user.name.first}}", false],
    ["{{total}}", false],
    ["{{#orders}}{{totl}}{{/orders}}", false],
    ["{{^orders}}{{total}}{{/orders}}", false],
    ["{{#constructor}}x{{/constructor}}", false],
  ])("what the schema has: %s", async (content, accepted) => {
    const variables = z.object({
      user: z.object({ name: z.string() }).nullable(),
      orders: z.array(z.object({ total: z.number() })),
      since: z.date(),
      extra: z.record(z.string(), z.string()),
    });
    deployed({ content: "Hi", variables });
    expect(await accepts(content)).toBe(accepted);
  });

  const opaque = { "~standard": { version: 1, vendor: "test", validate: async (value) => ({ value }) } };
  test.each([undefined, opaque])("what the code's template uses, if no schema says", async (variables) => {
    deployed({ content: "{{name}} {{#orders}}{{total}}{{/orders}}", variables });
    expect(await accepts("{{#orders}}{{name}}: {{total}}{{/orders}}")).toBe(true);
    expect(await accepts("{{total}}")).toBe(false);
    expect(await accepts("{{other}}")).toBe(false);
  });
});

describe("createApp", () => {
  const models = createProviderRegistry({ test: customProvider({ languageModels: { small: scriptedModel([]) } }) });
  const valid = prompts.define({ id: "p", content: "Hi", model: "test:small" });

  test.each([
    [{ content: "{{#a}}x" }, /"p" is not valid.*Unclosed section "a"/],
    [{ content: "{{a} and {{b}}" }, /not a variable's name/],
    [{ content: "{{> other}}" }, /Partials are not supported/],
    [{ content: "{{.}}" }, /section's item/],
    [{ content: "{{#a}}".repeat(11) + "{{/a}}".repeat(11) }, /at most 10 deep/],
    [{ content: "{{b}}", variables: z.object({ a: z.string() }) }, /unknown variable "b"/],
    [{ content: undefined }, /Fix content/],
    [{ id: "a/b" }, /Fix id/],
    [{ model: "test:huge" }, /no model "test:huge"/],
    [{ model: scriptedModel([]) }, /name of a model/],
    [{ settings: { temperature: "hot" } }, /settings\.temperature/],
    [{ variables: { a: z.string() } }, /not a Standard Schema/],
    [{ config: {} }, /no option "config"/],
  ])("refuses a broken definition: %#", (options, message) => {
    const prompt = prompts.define({ id: "p", content: "Hi", ...options });
    expect(() => createApp({ prompts: [prompt], models })).toThrow(message);
  });

  test.each([
    [{ prompts: [valid, valid], models }, /two prompts with the id "p"/],
    [{ prompts: [{ id: "p", content: "Hi" }] }, /prompts\.define/],
    [{ prompts: valid }, /not a list/],
    [{ prompts: [valid] }, /no registry/],
    [{ models: {} }, /not a provider registry/],
  ])("refuses broken options: %#", (options, message) => {
    expect(() => createApp(options)).toThrow(message);
  });
});

describe("under stint/test", () => {
  const prompt = prompts.define({ id: "support", model: "openai:gpt-5", content: "You help {{name}}." });

  test("an agent's prompt needs no registry, and can be overridden", async () => {
    const agent = chat.agent({
      id: "support",
      run: async ({ messages, streamText }) =>
        streamText({ withPrompt: await prompt.resolve({ name: "Ada" }), messages }),
    });
    const [model, ids] = [scriptedModel(["One", "Two"]), new Set()];
    const app = mockChatAgent(agent, { prompts: [prompt], model: (id) => ids.add(id) && model });
    expect(await app.send("Hi")).toMatchObject({ text: "One" });
    await prompts.override("support", { content: "Be brief." });
    await app.advance("6s");
    await app.send("Again");
    expect(model.calls.map(({ prompt }) => prompt[0].content)).toEqual(["You help Ada.", "Be brief."]);
    expect([...ids]).toEqual(["gpt-5"]);
  });

  test("each harness starts afresh, and a replay keeps its version", async () => {
    const job = task({
      id: "job",
      async run() {
        const resolved = await prompt.resolve({ name: "Ada" });
        await wait.for("1d");
        await generateText({ withPrompt: resolved });
        await generateText({ model: resolved.model, prompt: "Hi" });
        return resolved.version;
      },
    });
    const model = scriptedModel(["One", "Two"]);
    const app = mockTask(job, { prompts: [prompt], model });
    const run = await app.trigger();
    await prompts.override("support", { content: "Be brief." });
    await app.crash();
    await app.advance("1d");
    expect(await run.result()).toBe(1);
    expect(model.calls[0].prompt).toMatchObject([{ role: "user", content: [{ text: "You help Ada." }] }]);
  });

  test("mistakes name their fix", async () => {
    const bare = deployed({ content: "Hi" });
    await expect(prompt.resolve({ name: "Ada" })).rejects.toThrow(/list it in createApp\({ prompts }\)/);
    await expect(generateText({ withPrompt: bare })).rejects.toThrow(/await prompt\.resolve/);
    await expect(generateText({ withPrompt: await bare.resolve() })).rejects.toThrow(/has no model/);
    createApp({ models: createProviderRegistry({}) });
    await expect(generateText({ model: "nobody:small", prompt: "Hi" })).rejects.toMatchObject({
      code: "unknown_model",
    });
  });
});
