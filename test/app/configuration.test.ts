import { afterEach, describe, expect, test } from "vitest";
import { z } from "zod";
import { chat, createApp, schedules, task } from "../../src/index.ts";
import { TestApp } from "../harness/app.ts";
import { CLASSES } from "../harness/runtime.ts";

describe("definitions", () => {
  const run = () => {};
  test.each([
    [
      "two tasks with one id",
      () => createApp({ tasks: [task({ id: "a", run }), task({ id: "a", run })] }),
      /two tasks with the id "a"/,
    ],
    [
      "two agents with one id",
      () => createApp({ agents: [1, 2].map(() => chat.agent({ id: "a", run })) }),
      /two agents/,
    ],
    ["an agent among the tasks", () => createApp({ tasks: [chat.agent({ id: "a", run })] }), /takes what task\(\)/],
    ["an option that does not exist", () => createApp({ task: [] }), /no option "task". It takes: agents, sub/],
    [
      "an action schema with no handler",
      () => chat.agent({ id: "a", run, actionSchema: z.object({}) }),
      /both actionSchema and onAction/,
    ],
    [
      "a misspelt compaction",
      () => chat.agent({ id: "a", run, compaction: { model: "m", max: 5 } }),
      /compaction.*"max"/,
    ],
    ["a storage that cannot save", () => chat.agent({ id: "a", run, storage: { load() {} } }), /storage.save/],
    ["an id with a space", () => task({ id: "send email", run }), /not a valid task id/],
    ["no run function", () => chat.agent({ id: "a" }), /has no run function/],
    ["a misspelt retry", () => task({ id: "a", run, retry: { attempts: 5 } }), /maxAttempts/],
    ["an unknown place", () => task({ id: "a", run, runOn: "queue" }), /"object" or "consumer"/],
    ["a schema that is not one", () => task({ id: "a", run, schema: {} }), /Standard Schema/],
    ["a tool with no schema", () => task({ id: "a", run }).asTool(), /has no schema/],
    ["a bad cron", () => schedules.task({ id: "a", run, cron: "daily" }), /"daily" is not a valid cron/],
  ])("%s", (_, define, message) => expect(define).toThrow(message));
});

describe("a Worker", () => {
  let app;
  afterEach(() => app.stop());

  test.each([
    ["its secret key", { bindings: { STINT_SECRET_KEY: "" } }, /wrangler secret put STINT_SECRET_KEY/],
    ["its queue", { queue: false }, /STINT_QUEUE binding is missing.*producers/],
    [
      "one of the classes",
      { classes: CLASSES.filter((name) => name !== "StintTraces") },
      /StintTraces is missing.*\[exports\]/,
    ],
  ])("without %s refuses, and says how to add it", async (_, options, message) => {
    app = await new TestApp().start(options);
    const error = { code: "missing_binding", message: expect.stringMatching(message) };
    expect(await app.request("POST", "/v1/tasks/echo/trigger", { body: {} })).toEqual({ status: 500, body: { error } });
  });

  test("takes a base path, and a place for all of its tasks", async () => {
    app = await new TestApp().start({ bindings: { BASE_PATH: "stint/", RUN_ON: "consumer" } });
    const { id } = await app.post("/stint/v1/tasks/echo/trigger", {});
    await expect.poll(() => app.get(`/stint/v1/runs/${id}`)).toMatchObject({ status: "COMPLETED", runOn: "consumer" });
    expect((await app.request("GET", "/stint/v1/runs", { token: null })).status).toBe(401);
    expect((await app.request("GET", "/v1/runs")).body.error.message).toContain("/stint/v1/openapi.json");
    expect(Object.keys((await app.get("/stint/v1/openapi.json")).paths)).toContain("/stint/v1/runs");
  });
});
