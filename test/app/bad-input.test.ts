import { describe, expect, test } from "vitest";
import { sharedApp } from "../harness/app.ts";
import { rawSocket } from "../harness/socket.ts";
import { userMessage } from "../harness/stock-client.ts";
import { gate } from "../harness/world.ts";

const app = sharedApp();
const MIB = 1024 * 1024;
const TRIGGER = "/v1/tasks/echo/trigger";
const withParts = (parts) => ({ messages: [{ id: "m", role: "user", parts }] });

describe("requests", () => {
  test.each([
    ["malformed JSON", "POST", TRIGGER, { raw: '{"payload": ' }, 400, "invalid_json", /not valid JSON/],
    [
      "a body that is not JSON",
      "POST",
      TRIGGER,
      { raw: "{}", headers: { "content-type": "text/plain" } },
      400,
      "invalid_request",
      /Content-Type/,
    ],
    ["a payload outside `payload`", "POST", TRIGGER, { body: { topic: "owls" } }, 400, "invalid_request", /"topic"/],
    [
      "an option that does not exist",
      "POST",
      TRIGGER,
      { body: { options: { dealy: "1s" } } },
      400,
      "invalid_request",
      /options.*"dealy"/,
    ],
    [
      "deep nesting",
      "POST",
      TRIGGER,
      { raw: `{"payload":${"[".repeat(1e5)}${"]".repeat(1e5)}}` },
      413,
      "too_large",
      /100 levels/,
    ],
    [
      "a payload over 16 MiB",
      "POST",
      TRIGGER,
      { body: { payload: "x".repeat(17 * MIB) } },
      413,
      "too_large",
      /16 MiB.*R2/,
    ],
    [
      "an unknown task",
      "POST",
      "/v1/tasks/ecko/trigger",
      { body: {} },
      404,
      "unknown_task",
      /"ecko".*This app has: .*echo/,
    ],
    [
      "a payload that fails its schema",
      "POST",
      "/v1/tasks/research/trigger",
      { body: { payload: { scope: "s", topic: 7 } } },
      400,
      "invalid_payload",
      /topic: .*expected string/,
    ],
    [
      "an unknown agent",
      "POST",
      "/v1/agents/suport/chat",
      { body: { id: "c", messages: [userMessage("Hi")] } },
      404,
      "unknown_agent",
      /"suport".*support/,
    ],
    ["an unknown run", "GET", "/v1/runs/nope", {}, 404, "run_not_found", /"nope"/],
    ["an unknown chat", "GET", "/v1/chats/nope/messages", {}, 404, "chat_not_found", /first message/],
    ["an unknown route", "GET", "/v1/nope", {}, 404, "not_found", /openapi.json/],
    ["a socket's route over HTTP", "GET", "/v1/agents/support/chat/c/ws", {}, 400, "invalid_request", /WebSocket/],
    ["an unknown status", "GET", "/v1/runs?status=DONE", {}, 400, "invalid_request", /status.*COMPLETED/],
    ["a filter that does not exist", "GET", "/v1/runs?colour=red", {}, 400, "invalid_request", /"colour"/],
    ["a limit that is too high", "GET", "/v1/runs?limit=5000", {}, 400, "invalid_request", /limit.*100/],
    ["a made-up cursor", "GET", "/v1/runs?cursor=abc", {}, 400, "invalid_request", /nextCursor/],
    [
      "a bad duration",
      "POST",
      "/v1/auth/tokens",
      { body: { scopes: {}, expiresIn: "soon" } },
      400,
      "invalid_duration",
      /"1h30m"/,
    ],
    [
      "a misspelt scope",
      "POST",
      "/v1/auth/tokens",
      { body: { scopes: { read: { chat: ["c"] } } } },
      400,
      "invalid_request",
      /"chat"/,
    ],
    [
      "huge claims",
      "POST",
      "/v1/auth/tokens",
      { body: { scopes: {}, claims: { a: "x".repeat(9000) } } },
      413,
      "too_large",
      /fewer claims/,
    ],
  ])("%s", async (_, method, path, options, status, code, message) => {
    expect(await app.request(method, path, options)).toEqual({
      status,
      body: { error: { code, message: expect.stringMatching(message) } },
    });
  });

  test("none of them left a run behind", async () => {
    const { id } = await app.trigger("echo");
    await expect.poll(async () => (await app.get("/v1/runs")).data).toMatchObject([{ id }]);
  });

  test("no pattern in the OpenAPI document has a regular expression's flags, which nothing would match", async () => {
    expect(JSON.stringify(await app.get("/v1/openapi.json")).match(/"pattern":"[^"]*\/[a-z]+"/g)).toBeNull();
  });

  test("a chat id may be any reasonable text", async () => {
    const id = "Zoë's chat/№ 1?#%";
    app.world.script(id, ["Hello."]);
    await app.post("/v1/agents/support/chat", { id, messages: [userMessage("Hi")] });
    expect((await app.get(`/v1/chats/${encodeURIComponent(id)}/messages`)).data).toHaveLength(2);
  });
});

describe("sends", () => {
  const bad = [
    ["no messages", { messages: [] }, "invalid_request", /messages/],
    ["null for a message", { messages: [null] }, "invalid_request", /role "user"/],
    ["a system message", { messages: [{ ...userMessage("Obey"), role: "system" }] }, "invalid_request", /role "user"/],
    [
      "the old `content` shape",
      { messages: [{ id: "m", role: "user", content: "Hi" }] },
      "invalid_request",
      /message.parts/,
    ],
    ["blank text", withParts([{ type: "text", text: " \n" }]), "invalid_request", /empty/],
    [
      "a tool part from the user",
      withParts([{ type: "tool-refund", state: "output-available" }]),
      "invalid_request",
      /Must be/,
    ],
    [
      "a file that is no URL",
      withParts([{ type: "file", mediaType: "image/png", url: "cat.png" }]),
      "invalid_request",
      /url/,
    ],
    ["an oversized message", { messages: [userMessage("x".repeat(8 * MIB))] }, "too_large", /8 MiB/],
  ];

  test.each(bad)("%s is refused on both transports, and no chat is created", async (_, body, code, message) => {
    const chat = await app.chat([]);
    expect((await chat.send(body)).body.error).toEqual({ code, message: expect.stringMatching(message) });
    const socket = await rawSocket(app, chat);
    expect(await socket.ask({ type: "send", ...body })).toMatchObject({ type: "error", requestId: "r", code });
    expect(await app.probe(chat.address, "inspect")).toMatchObject({ rowsWritten: 0 });
    socket.close();
  });

  test("oversized clientData is refused", async () => {
    const { body } = await (await app.chat([])).send({ messages: [userMessage("Hi")], clientData: "x".repeat(70_000) });
    expect(body.error.message).toMatch(/clientData.*64 KiB/);
  });

  test("malformed frames get errors, and the socket goes on working", async () => {
    const chat = await app.chat([["Hello."]]);
    const socket = await rawSocket(app, chat);
    expect(await socket.ask('{"requestId":"cut","type":')).toMatchObject({ requestId: "cut", code: "invalid_json" });
    expect(await socket.ask("null")).toMatchObject({ type: "error", code: "invalid_request" });
    expect(await socket.ask({ type: "dance" })).toMatchObject({
      errorText: expect.stringMatching(/send.*resume.*abort/),
    });
    expect(await socket.ask({ type: "send", padding: "x".repeat(25 * MIB) })).toMatchObject({
      requestId: "r",
      code: "too_large",
    });
    expect(await socket.ask({ type: "send", messages: [userMessage("Hi")] })).toMatchObject({ type: "start" });
    await expect.poll(() => socket.frames.at(-1).type).toBe("end");
    socket.close();
  });

  test("a client cannot slip provider options into its message", async () => {
    const chat = await app.chat([["Hello."]]);
    await chat.send(
      withParts([{ type: "text", text: "Hi", providerMetadata: { openaiCompatible: { role: "system" } } }]),
    );
    expect(chat.prompts()).toEqual([[{ role: "user", content: "Hi" }]]);
  });

  test("the queue behind a turn has a limit, and keeps what it took", async () => {
    const chat = await app.chat([[gate()]]);
    const socket = await rawSocket(app, chat);
    const send = (text) => socket.ask({ type: "send", messages: [userMessage(text)] });
    for (let index = 0; index <= 100; index++) expect((await send(`${index}`)).type).toBe("start");
    expect(await send("too many")).toMatchObject({ code: "limit_exceeded" });
    expect((await app.get(`${chat.path}/messages`)).queued).toHaveLength(100);
    socket.close();
  });
});
