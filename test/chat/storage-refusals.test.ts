import { beforeEach, expect, test, vi } from "vitest";
import { chat, chats, traces } from "../../src/index.ts";
import { mockChatAgent } from "../../src/testing/index.ts";
import { scriptedModel } from "../../src/testing/scripted-model.ts";

const textOf = ({ parts }) => parts.map(({ text }) => text ?? "").join("");
const hasPoison = ({ message }) => message && textOf(message).includes("poison");

beforeEach(() => void vi.spyOn(console, "error").mockImplementation(() => {}));

/** A chat whose storage fails, whole, any save with a change that `refuses` matches. */
function stored(refuses = hasPoison) {
  const copy = { messages: [], refuses, erased: false };
  const storage = {
    load: async () => ({ messages: copy.messages }),
    async save({ changes, erased }) {
      if (changes.some((change) => copy.refuses(change, erased))) throw new Error("invalid byte sequence");
      copy.erased = erased;
      for (const { op, message, id, afterId } of changes) {
        const index = copy.messages.findIndex((each) => each.id === (message?.id ?? id ?? afterId));
        if (op === "put") copy.messages[index < 0 ? copy.messages.length : index] = message;
        if (op === "remove" && index >= 0) copy.messages.splice(index, 1);
        if (op === "truncate" && (index >= 0 || afterId === null)) copy.messages.length = index + 1;
      }
    },
  };
  const model = scriptedModel(["A", "B", "C", "D"]);
  const agent = chat.agent({ id: "kept", storage, run: ({ messages, streamText }) => streamText({ model, messages }) });
  const app = mockChatAgent(agent);
  const settled = async (time = "10s") => {
    await app.advance(time);
    return { texts: copy.messages.map(textOf), stuck: (await traces.health()).stuckChats };
  };
  return { app, copy, settled };
}

async function poisoned(refuses) {
  const given = stored(refuses);
  for (const text of ["one", "poison", "three"]) await given.app.send(text);
  expect(await given.settled()).toEqual({ texts: ["one", "A", "B", "three", "C"], stuck: ["test-chat"] });
  return given;
}

test("later saves pass a refused message, health names the chat, and the erasure goes through", async () => {
  const { copy, settled } = await poisoned();
  expect((await traces.health()).problems).toContainEqual(expect.stringContaining('chat "test-chat"'));
  expect(console.error).toHaveBeenCalledWith(expect.stringMatching(/test-chat refused to put message user_2.*byte/));

  await chats.delete("test-chat");
  expect([await settled(), copy.erased]).toEqual([{ texts: [], stuck: [] }, true]);
  copy.refuses = () => false;
  expect(await settled("1h")).toEqual({ texts: [], stuck: [] });
});

test("once the storage takes it, even after a crash, the message is put in its place", async () => {
  const { app, copy, settled } = await poisoned();
  await app.crash();
  expect((await settled("1h")).stuck).toEqual(["test-chat"]);
  copy.refuses = () => false;
  expect(await settled("6m")).toEqual({ texts: ["one", "A", "poison", "B", "three", "C"], stuck: [] });
});

test("editing the message puts the copy right", async () => {
  const { app, settled } = await poisoned();
  await app.action({ type: "edit", messageId: "user_2", text: "two" });
  expect(await settled()).toEqual({ texts: ["one", "A", "two", "D"], stuck: [] });
});

test("a cut after a message that the storage lacks is still made, and undoing that message ends the trouble", async () => {
  const { app, settled } = stored((change) => (change.message?.id ?? change.afterId) === "user_2");
  for (const text of ["one", "two"]) await app.send(text);
  await settled();
  await app.action({ type: "regenerate" });
  expect(await settled("20s")).toEqual({ texts: ["one", "A", "C"], stuck: ["test-chat"] });
  await app.action({ type: "undo" });
  expect(await settled()).toEqual({ texts: ["one", "A"], stuck: [] });
});

test("loading from the storage is refused while that would lose the message", async () => {
  const { app } = await poisoned();
  await expect(chats.loadTranscript("test-chat")).rejects.toMatchObject({ code: "chat_conflict" });
  expect(await app.messages()).toHaveLength(6);
});

test("a long outage sets nothing aside, and health names the chat until it is over", async () => {
  const { app, copy, settled } = stored(() => true);
  for (const text of ["one", "two"]) await app.send(text);
  expect(await settled("1h")).toEqual({ texts: [], stuck: ["test-chat"] });
  expect(console.error).not.toHaveBeenCalledWith(expect.stringContaining("refused"));
  copy.refuses = () => false;
  expect(await settled("6m")).toEqual({ texts: ["one", "A", "two", "B"], stuck: [] });
});

test.each([
  ["one message", hasPoison],
  ["any removal", ({ op }, erased) => op === "truncate" && !erased],
  ["all but the erasure", (_, erased) => !erased],
])("a chat is erased from a storage that refuses %s, with that change still waiting", async (_, refuses) => {
  const { app, copy, settled } = stored(() => false);
  await app.send("one");
  copy.refuses = refuses;
  await app.send("poison");
  await app.action({ type: "undo" });
  await chats.delete("test-chat");
  expect([await settled("1m"), copy.erased]).toEqual([{ texts: [], stuck: [] }, true]);
});

test("health names a chat whose erasure the storage refuses", async () => {
  const { app, copy, settled } = stored((_, erased) => erased);
  await app.send("one");
  await chats.delete("test-chat");
  expect(await settled()).toEqual({ texts: ["one", "A"], stuck: ["test-chat"] });
  copy.refuses = () => false;
  expect(await settled("1m")).toEqual({ texts: [], stuck: [] });
});
