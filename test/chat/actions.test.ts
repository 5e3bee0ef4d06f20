import { describe, expect, test } from "vitest";
import { sharedApp } from "../harness/app.ts";
import { rawSocket } from "../harness/socket.ts";
import { TRANSPORTS, textOf, userMessage } from "../harness/stock-client.ts";
import { watching } from "../harness/watcher.ts";
import { callTool, gate, httpError } from "../harness/world.ts";

const app = sharedApp();
const refusal = ({ status, body }) => [status, body.error?.code];

/** Two exchanges, whose user messages have the ids "one" and "two", and another tab that watches. */
async function conversation(...replies) {
  const chat = await app.chat([["First."], ["Second."], ...replies], { agent: "editor" });
  const watcher = await watching(app, chat, "editor");
  for (const id of ["one", "two"]) await chat.send({ messages: [userMessage(id, id)], clientData: { plan: "pro" } });
  const act = (body, headers) => app.request("POST", `${chat.path}/actions`, { body, headers, token: chat.token });
  const texts = async () => {
    await chat.until("idle");
    return (await watcher.agrees()).messages.map(textOf);
  };
  return {
    ...chat,
    watcher,
    act,
    texts,
    lastPrompt: () =>
      chat
        .prompts()
        .at(-1)
        .map(({ content }) => content),
  };
}

const UNTOUCHED = ["one", "First.", "two", "Second."];

describe("built in", () => {
  test("undo removes the last exchange, but not what the server posted since, and a resume does not bring it back", async () => {
    const chat = await conversation();
    await app.call("chats.append", chat.id, { text: "Your parcel has left." });
    const undo = await chat.undoing();
    await chat.act(undo);
    expect(refusal(await chat.act(undo))).toEqual([409, "message_conflict"]);
    expect(await chat.texts()).toEqual(["one", "First.", "Your parcel has left."]);
    expect((await chat.watcher.ask({ type: "resume" })).type).toBe("no-active");
    await chat.act({ type: "undo", messageId: (await chat.messages())[1].id });
    expect(await chat.texts()).toEqual(["Your parcel has left."]);
    await app.call("chats.append", chat.id, { text: "It has arrived." });
    expect(refusal(await chat.act(await chat.undoing()))).toEqual([404, "message_not_found"]);
  });

  test.each([
    [(messageId) => ({ type: "undo", messageId }), ["one", "First."]],
    [(messageId) => ({ type: "regenerate", messageId }), ["one", "First.", "two", "Anew."]],
    [(lastMessageId) => ({ type: "edit", messageId: "one", text: "uno", lastMessageId }), ["uno", "Anew."]],
  ])("one that is stale or repeated is refused: %#", async (naming, texts) => {
    const chat = await conversation(["Anew."]);
    const [, stale, , last] = await chat.messages();
    expect(refusal(await chat.act(naming(stale.id)))).toEqual([409, "message_conflict"]);
    const twice = await Promise.all([chat.act(naming(last.id)), chat.act(naming(last.id))]);
    expect(twice.map(({ status }) => status).sort()).toEqual([200, 409]);
    expect(await chat.texts()).toEqual(texts);
    expect(refusal(await chat.act(naming(last.id)))).toEqual([409, "message_conflict"]);
  });

  test("undo, then a message with no gap: each request ends on its own completion", async () => {
    const chat = await conversation(["Third."]);
    const socket = await rawSocket(app, chat, "editor");
    void socket.ask({ type: "action", requestId: "undo", action: await chat.undoing() });
    void socket.ask({ type: "send", requestId: "send", messages: [userMessage("three")] });
    await expect.poll(() => socket.frames.at(-1)).toEqual({ type: "end", requestId: "send" });
    expect(socket.frames.filter(({ requestId }) => requestId === "undo")).toEqual([
      { type: "result", requestId: "undo", result: null },
    ]);
    expect(await chat.texts()).toEqual(["one", "First.", "three", "Third."]);
    expect(chat.lastPrompt()).toEqual(["one", "First.", "three"]);
  });

  test("regenerate is running once acknowledged, with the clientData of its sender's last message", async () => {
    const speaking = gate();
    const chat = await conversation([speaking, "Better."]);
    expect((await chat.act({ type: "regenerate" })).body.chat.status).toBe("running");
    speaking.open();
    expect(await chat.texts()).toEqual(["one", "First.", "two", "Better."]);
    expect(chat.effects("look").at(-1)).toMatchObject({
      clientData: { plan: "pro" },
      ids: ["one", expect.any(String), "two"],
    });
  });

  test("edit replaces the text and all that follows, and keeps a file", async () => {
    const chat = await conversation(["A cat."], ["Still a cat."], ["Anew."]);
    const file = { type: "file", mediaType: "image/png", url: "data:image/png;base64,iVBORw0KGgo=" };
    await chat.send({ messages: [{ id: "three", role: "user", parts: [file, { type: "text", text: "What?" }] }] });
    await chat.act({ type: "edit", messageId: "three", text: "Who?" });
    expect(await chat.texts()).toEqual([...UNTOUCHED, "Who?", "Still a cat."]);
    expect(
      chat
        .lastPrompt()
        .at(-1)
        .map(({ type }) => type),
    ).toEqual(["image_url", "text"]);
    await chat.act({ type: "edit", messageId: "one", text: "uno" });
    expect(await chat.texts()).toEqual(["uno", "Anew."]);
  });

  test("the stock client's edit and regenerate reach other tabs too", async () => {
    const chat = await conversation(["Again."], ["Anew."]);
    const tab = await chat.reload("sse");
    await tab.regenerate();
    expect(await chat.texts()).toEqual(["one", "First.", "two", "Again."]);
    await tab.sendMessage({ text: "uno", messageId: "one" });
    expect(await chat.texts()).toEqual(["uno", "Anew."]);
  });

  test("a repeat with the same key changes nothing, even after the object has slept", async () => {
    const chat = await conversation();
    const undo = await chat.undoing();
    await chat.act(undo, { "idempotency-key": "a" });
    await chat.evict();
    expect((await chat.act(undo, { "idempotency-key": "a" })).status).toBe(200);
    expect(await chat.texts()).toEqual(["one", "First."]);
  });
});

describe("a refund that was paid", () => {
  const outline = (messages) =>
    messages.map(({ parts }) => parts.flatMap(({ text, state, type }) => text ?? (state ? `${type} ${state}` : [])));
  const PAID = "tool-refund output-available";

  async function refunded(replies, approved = true) {
    const chat = await app.chat([
      ["One moment.", callTool("refund", { amount: 5 })],
      [callTool("lookup")],
      ["Done."],
      ...replies,
    ]);
    await chat.send({ messages: [userMessage("Refund me", "asked")] });
    await chat.answer((await chat.read()).pendingApprovals[0].id, { approved });
    await chat.until("idle");
    const ends = async (...expected) => {
      await chat.until("idle");
      expect(outline(await chat.messages())).toEqual(expected);
      expect(chat.effects("refund")).toHaveLength(approved ? 1 : 0);
    };
    return {
      ...chat,
      ends,
      roles: () =>
        chat
          .prompts()
          .at(-1)
          .map(({ role }) => role),
    };
  }

  test.each(TRANSPORTS)("stays when a stock client regenerates over %s, and only the rest is redone", async (kind) => {
    const chat = await refunded([["Again."], ["And again."]]);
    const tab = await chat.reload(kind);
    for (const text of ["Again.", "And again."]) {
      await tab.regenerate();
      await chat.agrees(tab);
      await chat.ends(["Refund me"], ["One moment.", PAID, text]);
      expect(chat.roles()).toEqual(["user", "assistant", "tool"]);
    }
  });

  test("stays while it is regenerated, across a crash, and a second refund needs its own approval", async () => {
    const speaking = gate();
    const chat = await refunded([["Lost", speaking], [callTool("refund", { amount: 5 })]]);
    await app.call("chats.act", chat.id, { type: "regenerate" });
    await speaking.reached;
    expect(outline(await chat.messages())[1]).toEqual(["One moment.", PAID]);
    await app.crash();
    await chat.until("waiting");
    await app.post(`${chat.path}/stop`);
    await chat.ends(["Refund me"], ["One moment.", PAID, "tool-refund output-denied"]);
  });

  test("stays through an edit, a regeneration from further back, and an undo, and the model knows of it", async () => {
    const chat = await refunded([["Welcome."], ["Again."], ["Edited."], ["Yes."]]);
    const tab = await chat.reload();
    await tab.sendMessage({ text: "Thanks" });
    await tab.regenerate({ messageId: "asked" });
    await chat.ends(["Refund me"], ["One moment.", PAID, "Again."]);
    await tab.sendMessage({ text: "Where is it?", messageId: "asked" });
    await chat.agrees(tab);
    await chat.ends(["Where is it?"], [PAID, "Edited."]);

    await app.call("chats.act", chat.id, await chat.undoing());
    await chat.send({ messages: [userMessage("Was it paid?")] });
    await chat.ends([PAID], ["Was it paid?"], ["Yes."]);
    expect(JSON.stringify(chat.prompts().at(-1))).toContain("refund done");
  });

  test("a denial stands when the reply is regenerated, and goes with an undo", async () => {
    const chat = await refunded([["Again."]], false);
    await app.call("chats.act", chat.id, { type: "regenerate" });
    await chat.ends(["Refund me"], ["One moment.", "tool-refund output-denied", "Again."]);
    await app.call("chats.act", chat.id, await chat.undoing());
    await chat.ends();
  });
});

describe("an agent's own", () => {
  test("read and change the history, and the model sees the result", async () => {
    const chat = await conversation(["Third."], ["Branched."], ["Fresh."]);
    expect((await chat.act({ type: "read" })).body.result).toEqual(["user", "assistant", "user", "assistant"]);
    const { result: noteId } = (await chat.act({ type: "note", text: "Noted." })).body;
    await chat.act({ type: "redact", id: "one" });
    await chat.act({ type: "drop", id: (await chat.messages())[1].id });
    await chat.send({ messages: [userMessage("three")] });
    expect(chat.lastPrompt()).toEqual(["[removed]", "two", "Second.", "Noted.", "three"]);
    expect((await chat.messages())[3].id).toBe(noteId);

    await chat.act({ type: "branch", id: "two" });
    expect(await chat.texts()).toEqual(["[removed]", "two", "Branched."]);
    await chat.act({ type: "restart", text: "Be brief." });
    await chat.send({ messages: [userMessage("four")] });
    expect(await chat.texts()).toEqual(["Be brief.", "four", "Fresh."]);
    expect(
      chat
        .prompts()
        .at(-1)
        .map(({ role }) => role),
    ).toEqual(["user", "user"]);
  });

  test("a message that arrives during one waits for it", async () => {
    const [chat, working] = [await conversation(["Third."]), gate()];
    chat.plan("action", working);
    const acting = chat.act({ type: "slow", clientData: {} });
    await working.reached;
    const sending = chat.watcher.ask({ type: "send", messages: [userMessage("three")] });
    working.open();
    expect((await acting).body.result).toBe("action done");
    await sending;
    await expect.poll(chat.texts).toEqual([...UNTOUCHED, "slow", "three", "Third."]);
    expect(chat.effects("action")).toMatchObject([{ auth: { subject: "alice" }, clientData: { plan: "free" } }]);
  });

  test("one that fails changes nothing, and only the trace has its error", async () => {
    const chat = await conversation();
    chat.plan("action", httpError(500, "The password is hunter2."));
    const failed = await chat.act({ type: "slow" });
    expect([...refusal(failed), failed.body.error.message.includes("hunter2")]).toEqual([500, "action_failed", false]);
    expect(await chat.texts()).toEqual(UNTOUCHED);
    await expect
      .poll(async () => (await chat.spans()).find(({ kind }) => kind === "action")?.attributes.error.message)
      .toMatch(/hunter2/);
  });
});

test("a bad action gets an error that names its cause, and the transcript is untouched", async () => {
  const chat = await conversation();
  const replyId = (await chat.messages())[1].id;
  const cases = [
    [{ type: "edit", messageId: "nope", text: "x" }, "message_not_found", /no message "nope"/],
    [{ type: "edit", messageId: replyId, text: "x" }, "invalid_action", /regenerate/],
    [{ type: "edit", messageId: "one", text: " " }, "invalid_request", /text: Must not be empty/],
    [{ type: "undo" }, "invalid_request", /messageId: Give the id of the chat's last message/],
    [{ type: "drop", id: "nope" }, "message_not_found", /no message "nope"/],
    [{ type: "dance" }, "invalid_action", /"dance".*type/],
    [{}, "invalid_request", /type/],
    [{ type: "regenerate", clientData: { plan: "gold" } }, "invalid_client_data", /plan/],
    [{ type: "refuse" }, "invalid_action", /Only on Tuesdays/],
    [{ type: "branch", id: replyId }, "invalid_call", /end with a user's message/],
    [{ type: "loop" }, "invalid_call", /chat.history/],
  ];
  for (const [action, code, message] of cases)
    expect((await chat.act(action)).body.error, JSON.stringify(action)).toEqual({
      code,
      message: expect.stringMatching(message),
    });
  expect(await chat.texts()).toEqual(UNTOUCHED);
});

test("bad clientData is refused before a chat or a message is stored", async () => {
  const chat = await app.chat([], { agent: "editor" });
  expect(refusal(await chat.send({ messages: [userMessage("Hi")], clientData: { plan: 5 } }))).toEqual([
    400,
    "invalid_client_data",
  ]);
  expect((await app.request("GET", chat.path)).status).toBe(404);
});

test("every change to the history is refused during a reply, and while an approval is pending", async () => {
  const speaking = gate();
  const chat = await conversation([speaking, callTool("refund", { amount: 5 })]);
  const codes = async () => [
    ...(await Promise.all(
      [
        { type: "undo" },
        { type: "regenerate" },
        { type: "edit", messageId: "one", text: "x" },
        { type: "note", text: "x" },
      ].map(async (action) => refusal(await chat.act(action))[1]),
    )),
    (await app.call("chats.changeHistory", chat.id, [{ op: "remove", id: "one" }])).code,
    (await app.call("chats.loadTranscript", chat.id, [])).code,
  ];
  void chat.send({ messages: [userMessage("three")] });
  await speaking.reached;
  expect(await codes()).toEqual(Array(6).fill("chat_busy"));
  speaking.open();
  await chat.until("waiting");
  expect(await codes()).toEqual(Array(6).fill("approval_pending"));
  expect((await chat.watcher.agrees()).chat.pendingApprovals).toHaveLength(1);
});

describe("an operator's changes", () => {
  test("are made together or not at all, and paging steps over the gaps", async () => {
    const chat = await conversation();
    const changes = [
      { op: "remove", id: "one" },
      { op: "remove", id: "two" },
    ];
    for (const bad of [
      { op: "truncate", afterId: "one" },
      { op: "put", message: { id: "x", role: "user", parts: [{ type: "nonsense" }] } },
    ])
      expect(
        (await app.request("POST", `${chat.path}/history`, { body: { changes: [...changes, bad] } })).status,
      ).toBeGreaterThanOrEqual(400);
    expect(await chat.texts()).toEqual(UNTOUCHED);

    await app.post(`${chat.path}/history`, { changes });
    expect(await chat.texts()).toEqual(["First.", "Second."]);
    const newest = await app.get(`${chat.path}/messages?limit=1`);
    const older = await app.get(`${chat.path}/messages?limit=1&cursor=${newest.nextCursor}`);
    expect([textOf(older.data[0]), older.nextCursor]).toEqual(["First.", null]);
  });

  test("an approval in a loaded transcript runs nothing, and its open call does not break the chat", async () => {
    const chat = await conversation(["Let me check."]);
    const approved = {
      type: "tool-refund",
      toolCallId: "c",
      state: "approval-responded",
      input: { amount: 5 },
      approval: { id: "a", approved: true },
    };
    await app.call("chats.loadTranscript", chat.id, [
      userMessage("Refund me"),
      { id: "r", role: "assistant", parts: [approved] },
    ]);
    await chat.send({ messages: [userMessage("Well?")] });
    expect(await chat.texts()).toEqual(["Refund me", "", "Well?", "Let me check."]);
    expect([chat.effects("refund"), chat.lastPrompt()[2]]).toEqual([[], expect.stringMatching(/outcome is unknown/)]);
  });
});

describe("watching", () => {
  test("another tab gets as many bytes for a turn after 2,000 messages as after none", async () => {
    const bytes = [];
    for (const length of [0, 2000]) {
      const chat = await conversation(["Third."]);
      await app.call(
        "chats.loadTranscript",
        chat.id,
        Array.from({ length }, () => userMessage("three")),
      );
      await chat.watcher.agrees();
      const before = chat.watcher.frames.length;
      await chat.send({ messages: [userMessage("three")] });
      await expect.poll(() => textOf(chat.watcher.copy().messages.at(-1))).toBe("Third.");
      bytes.push(JSON.stringify(chat.watcher.frames.slice(before)).length);
    }
    expect(bytes[1]).toBe(bytes[0]);
  });

  test("a socket that was opened first hears nothing of a chat that someone else then creates", async () => {
    const chat = await app.chat([["Private."]]);
    const token = await app.token({ read: { agents: ["support"] } }, { subject: "mallory" });
    const watcher = await watching(app, { ...chat, token });
    await chat.send({ messages: [userMessage("Private?")] });
    expect(await watcher.closed).toBe(1008);
    expect(JSON.stringify(watcher.frames)).not.toContain("Private");
  });

  test("it ends when the token expires", async () => {
    const chat = await app.chat([["Private."]]);
    const watcher = await watching(app, { ...chat, token: await app.token(chat.scopes, { expiresIn: "1m" }) });
    await app.advance(120_000);
    await chat.send({ messages: [userMessage("Private?")] });
    expect([await watcher.closed, watcher.frames.map(({ type, code }) => code ?? type)]).toEqual([
      1008,
      ["snapshot", "token_expired"],
    ]);
  });
});
