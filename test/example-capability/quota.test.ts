import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { beforeAll, describe, expect, test } from "vitest";
import { folders, start } from "../cli/command.ts";
import { SECRET, sharedApp } from "../harness/app.ts";
import { bundle } from "../harness/bundle.ts";
import { httpError } from "../harness/world.ts";

const script = ".cache/test/example-capability.js";
beforeAll(() => bundle("test/example-capability/worker.ts", script));
const app = sharedApp({ script });
const folder = folders();

const left = async (subject) => (await app.get(`/v1/quota/${subject}`)).left;
const cron = (time) => app.post("/cron", { scheduledTime: Date.parse(time) });

/** Asks in a new chat, whose model gives these replies, and returns the whole stream. */
async function ask(subject, ...replies) {
  const chat = await app.chat(replies, { subject });
  const { body } = await chat.send({ messages: [{ id: "hi", role: "user", parts: [{ type: "text", text: "Hi" }] }] });
  return { stream: body, requests: chat.prompts().length };
}

describe("the operation", () => {
  const expected = { subject: "ada", left: 2 };
  beforeAll(() => ask("ada", "Hello."));

  test("is a route, under its access rule", async () => {
    expect(await app.get("/v1/quota/ada")).toEqual(expected);
    const token = await app.token({ read: { chats: ["any"] } }, { subject: "ada" });
    expect((await app.request("GET", "/v1/quota/ada", { token })).status).toBe(403);
  });

  test("is a function in process", async () => {
    const run = await app.trigger("check", { subject: "ada" });
    expect((await run.finished()).output).toEqual(expected);
  });

  test("is a command", async () => {
    const options = { cwd: folder(), env: { STINT_API_KEY: SECRET } };
    const { stdout, stderr } = await start(["api", "quota.retrieve", "ada", "--url", app.url], options).ended;
    expect(JSON.parse(stdout || "null"), stderr).toEqual(expected);
  });

  test("is an MCP tool", async () => {
    const client = new Client({ name: "test", version: "1" });
    const requestInit = { headers: { authorization: `Bearer ${SECRET}` } };
    await client.connect(new StreamableHTTPClientTransport(new URL("/mcp", app.url), { requestInit }));
    const { content } = await client.callTool({ name: "get_quota", arguments: { subject: "ada" } });
    await client.close();
    expect(JSON.parse(content[0].text)).toEqual(expected);
  });
});

test("the middleware counts each attempt, and stops a request that does not fit", async () => {
  const retried = await ask("bob", httpError(503, "Busy.", { "retry-after-ms": "1" }), "Hello.");
  expect([retried.requests, await left("bob")]).toEqual([2, 1]);
  await ask("bob", "Hello again.");
  expect(await ask("bob", "Never said.")).toEqual({ requests: 0, stream: expect.stringContaining("quota is used up") });
});

test("the count outlives the runtime, until a new day's cron work starts the task that renews it", async () => {
  await ask("cy", "Hello.");
  await app.crash();
  expect(await left("cy")).toBe(2);

  await Promise.all([cron("2030-01-01T00:00Z"), cron("2030-01-01T00:01Z")]);
  await expect.poll(() => left("cy")).toBe(3);
  const renewals = async () => (await app.get("/v1/runs?task=$quota-renewal")).data;
  await expect.poll(renewals).toMatchObject([{ status: "COMPLETED" }]);
});
