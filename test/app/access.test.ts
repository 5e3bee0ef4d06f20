import { describe, expect, test } from "vitest";
import { SECRET, sharedApp } from "../harness/app.ts";
import { rawSocket } from "../harness/socket.ts";
import { userMessage } from "../harness/stock-client.ts";
import { gate } from "../harness/world.ts";

const app = sharedApp();
const status = async (method, path, token, body) => (await app.request(method, path, { token, body })).status;
const hello = () => ({ messages: [userMessage("Hi")] });

describe("a public token", () => {
  test("cannot read its own chat's trace, list, create chats or mint tokens", async () => {
    const chat = await app.chat([["Hello."]]);
    await chat.send(hello());
    expect(await status("GET", `${chat.path}/messages`, chat.token)).toBe(200);
    for (const path of [`${chat.path}/trace`, "/v1/chats", "/v1/approvals"])
      expect(await status("GET", path, chat.token)).toBe(403);
    expect(await status("POST", "/v1/auth/tokens", chat.token, { scopes: chat.scopes })).toBe(403);
  });

  test("that can only read cannot send or stop, over HTTP or a socket", async () => {
    const chat = await app.chat([["Hello."]]);
    await chat.send(hello());
    const token = await app.token({ read: { chats: [chat.id] } });
    expect([(await chat.send(hello(), token)).status, await status("POST", `${chat.path}/stop`, token)]).toEqual([
      403, 403,
    ]);
    const socket = await rawSocket(app, { id: chat.id, token });
    expect(await socket.ask({ type: "send", ...hello() })).toMatchObject({ type: "error", code: "forbidden" });
    expect(await socket.ask({ type: "resume" })).toMatchObject({ type: "start" });
    socket.close();
  });

  test("for an agent reaches only its subject's own chats, even on a socket that was opened first", async () => {
    const scopes = { read: { agents: ["support"] }, write: { agents: ["support"] } };
    const [alice, bob] = [await app.token(scopes, { subject: "alice" }), await app.token(scopes, { subject: "bob" })];
    const chat = await app.chat([["Private."]]);
    const early = await rawSocket(app, { id: chat.id, token: bob });
    expect((await chat.send(hello(), alice)).status).toBe(200);

    expect([await status("GET", chat.path, alice), await status("GET", chat.path, bob)]).toEqual([200, 403]);
    expect(await early.ask({ type: "resume" })).toMatchObject({ type: "error", code: "forbidden" });
    await expect(rawSocket(app, { id: chat.id, token: bob })).rejects.toThrow();
    early.close();
  });

  test("for an agent, with no subject, does not share its chats with other such tokens", async () => {
    const scopes = { read: { agents: ["support"] }, write: { agents: ["support"] } };
    const [first, second] = [await app.token(scopes), await app.token(scopes)];
    const chat = await app.chat([["Private."]]);
    await chat.send(hello(), first);
    expect([await status("GET", chat.path, first), await status("GET", chat.path, second)]).toEqual([200, 403]);
  });

  test("from a trigger reads that run and no other, and cannot cancel it", async () => {
    const [mine, other] = [await app.post("/v1/tasks/echo/trigger", {}), await app.post("/v1/tasks/echo/trigger", {})];
    const token = mine.publicAccessToken;
    expect(await status("GET", `/v1/runs/${mine.id}`, token)).toBe(200);
    expect(await status("GET", `/v1/runs/${other.id}`, token)).toBe(403);
    expect(await status("GET", `/v1/runs/${mine.id}/trace`, token)).toBe(403);
    expect(await status("POST", `/v1/runs/${mine.id}/cancel`, token)).toBe(403);
  });

  test("stops working on an open socket when it expires, also in mid-reply", async () => {
    const pause = gate();
    const chat = await app.chat([["Allowed. ", pause, "Too late."]]);
    const token = await app.token(chat.scopes, { expiresIn: "10m" });
    const [following, idle] = [
      await rawSocket(app, { id: chat.id, token }),
      await rawSocket(app, { id: chat.id, token }),
    ];
    await following.ask({ type: "send", ...hello() });
    await expect.poll(() => JSON.stringify(following.frames)).toContain("Allowed.");
    await app.advance(11 * 60_000);
    pause.open();

    expect(await following.closed).toBe(1008);
    expect(JSON.stringify(following.frames)).not.toContain("Too late.");
    expect(await idle.ask({ type: "send", ...hello() })).toMatchObject({ code: "token_expired" });
    await chat.until("idle");
    expect(await chat.messages()).toHaveLength(2);
  });

  test("counts in a URL only on a WebSocket, where the secret key never does", async () => {
    const chat = await app.chat([]);
    expect(await status("GET", `${chat.path}?token=${chat.token}`, null)).toBe(401);
    await expect(rawSocket(app, { id: chat.id, token: SECRET })).rejects.toThrow();
  });
});

test("a chat is bound to its agent and owner when it is created", async () => {
  const chat = await app.chat([], { agent: "plain" });
  const body = { id: chat.id, agent: "support", owner: "carol" };
  expect(await app.post("/v1/chats", body)).toMatchObject({ ...body, status: "idle" });
  expect([
    await status("POST", "/v1/chats", SECRET, body),
    await status("POST", "/v1/chats", SECRET, { ...body, owner: "dan" }),
  ]).toEqual([200, 409]);
  expect((await chat.send(hello())).body.error).toMatchObject({
    code: "chat_conflict",
    message: expect.stringContaining('agent "support"'),
  });
});
